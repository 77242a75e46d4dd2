#include "cupti/nvtx_recorder.h"

#include "core/journal.h"
#include "core/scheduler.h"
#include "core/thread_names.h"
#include "cupti/nvtx.h"
#include "cupti/nvtx_backlog.h"
#include "cupti/nvtx_held.h"
#include "cupti/nvtx_iterations.h"

#include <stdatomic.h>
#include <unistd.h>

enum phase { WAITING, RECORDING, RECORDING_IDS, STOPPED };

static struct {
    atomic_int phase;
    pid_t pid;
} recorder;

static enum phase phase(void)
{
    return atomic_load_explicit(&recorder.phase, memory_order_acquire);
}

bool nvtx_is_wanted(void)
{
    return phase() <= RECORDING;
}

bool nvtx_is_recording(void)
{
    return phase() == RECORDING;
}

static bool store(const struct nvtx_event *event)
{
    enum phase now = phase();
    if (now == STOPPED)
        return false;
    enum held_answer held = nvtx_held_offer(event);
    if (held != HELD_NOT)
        return held == HELD_KEPT;
    if (now == WAITING) {
        enum backlog_answer answer = nvtx_backlog_add(event);
        if (answer != BACKLOG_CLOSED)
            return answer == BACKLOG_KEPT;
        now = phase();
    }
    return (now == RECORDING || (now == RECORDING_IDS && nvtx_event_is_id(event))) &&
           nvtx_event_write(&this_lane, event, NULL);
}

static void count_iterations(const struct nvtx_event *event)
{
    if (atomic_load_explicit(&iteration_marker, memory_order_relaxed))
        nvtx_iterations_hear(event);
}

bool nvtx_record(const struct nvtx_event *event)
{
    count_iterations(event);
    return store(event);
}

void nvtx_record_end(const struct nvtx_event *event, bool start_was_stored)
{
    if (start_was_stored)
        store(event);
    count_iterations(event);
}

int nvtx_record_push(struct nvtx_levels *levels, struct nvtx_event *event)
{
    if (!levels || levels->open == INT32_MAX)
        return -1;
    uint32_t level = levels->open++;
    if (event) {
        event->level = level;
        if (nvtx_record(event))
            levels->stored = level + 1;
    }
    return (int)level;
}

/* What little room a full lane or backlog has left is for the ends of what it holds. */
int nvtx_record_pop(struct nvtx_levels *levels, struct nvtx_event *event)
{
    if (!levels || levels->open == 0)
        return -1;
    event->level = --levels->open;
    bool stored = event->level < levels->stored;
    if (stored)
        levels->stored = event->level;
    nvtx_record_end(event, stored);
    return (int)event->level;
}

static void record_all(void)
{
    recorder.phase = RECORDING;
}

static void record_ids(void)
{
    recorder.phase = RECORDING_IDS;
}

void nvtx_start(const struct options *options)
{
    recorder.pid = getpid();
    put_name_budget(journal_lock(), (struct name_budget_record){options->nvtx_names});
    journal_unlock();
    nvtx_backlog_close(!options->nvtx, options->nvtx ? record_all : record_ids);
    nvtx_held_start(!options->nvtx);
}

/* The child of a process that had not begun to record may begin by itself. */
void nvtx_stop(void)
{
    if (phase() != WAITING && atomic_exchange(&recorder.phase, STOPPED) != STOPPED &&
        getpid() == recorder.pid)
        thread_names_record();
}
