#include "cupti/nvtx_iterations.h"

#include "core/scheduler.h"

/* A range inside another of that name is part of the same iteration. */
static _Thread_local struct {
    bool open;
    uint32_t domain, level;
    int64_t iteration;
} pushed;

/* Only the end of the latest can close a window. */
static struct {
    _Atomic int64_t id, iteration;
} started;

static bool is_marker(const struct nvtx_event *event)
{
    const char *marker = iteration_marker;
    size_t length = marker ? strlen(marker) : 0;
    bool is_prefix = length && marker[length - 1] == '*';
    length -= is_prefix;
    return marker && (is_prefix ? event->name_size >= length : event->name_size == length) &&
           memcmp(event->name, marker, length) == 0;
}

void nvtx_iterations_hear(const struct nvtx_event *event)
{
    if (event->kind == KIND_mark && is_marker(event)) {
        iteration_begin(BY_NVTX);
    } else if (event->kind == KIND_range_push && !pushed.open && is_marker(event)) {
        pushed.open = true;
        pushed.domain = event->domain;
        pushed.level = event->level;
        pushed.iteration = iteration_begin(BY_NVTX);
    } else if (event->kind == KIND_range_pop && pushed.open && event->domain == pushed.domain &&
               event->level == pushed.level) {
        pushed.open = false;
        iteration_end(pushed.iteration);
    } else if (event->kind == KIND_range_start && is_marker(event)) {
        started.id = 0;
        started.iteration = iteration_begin(BY_NVTX);
        started.id = event->id;
    } else if (event->kind == KIND_range_end) {
        int64_t iteration = started.iteration;
        if (event->id == started.id)
            iteration_end(iteration);
    }
}
