/* One annotation, and how it is written to a lane. */
#ifndef RANKTRACE_CUPTI_NVTX_EVENT_H
#define RANKTRACE_CUPTI_NVTX_EVENT_H

#include "core/lane.h"

/* What the records of core/records/nvtx.h hold, each kind using its own part. */
struct nvtx_event {
    enum record_kind kind;
    uint32_t domain; /* from nvtx_domain */
    uint32_t level;
    bool by_nvtx;
    int64_t id; /* of a range, a category or a thread, or the program's own */
    const struct attributes_record *attributes; /* NULL if it has none */
    const char *name;
    size_t name_size;
};

/* The table in which it begins a row, or TABLE_none. */
static inline enum table nvtx_event_table(const struct nvtx_event *event)
{
    if (event->kind == KIND_range_push || event->kind == KIND_range_start)
        return TABLE_ranges;
    return event->kind == KIND_mark ? TABLE_marks : TABLE_none;
}

static inline bool nvtx_event_ends(const struct nvtx_event *event)
{
    return event->kind == KIND_range_pop || event->kind == KIND_range_end ||
           event->kind == KIND_id_pop;
}

/* Whether it is recorded even with RANKTRACE_NVTX off. */
static inline bool nvtx_event_is_id(const struct nvtx_event *event)
{
    return event->kind == KIND_id_push || event->kind == KIND_id_pop;
}

/* `time` is NULL for now. False if it was not stored; a row that this loses is counted. */
bool nvtx_event_write(struct lane *lane, const struct nvtx_event *event, const int64_t *time);

#endif
