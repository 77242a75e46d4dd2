/* The ranges and ids that begin during a pause. Each is held in memory while it is open. If it ends
 * within the pause it leaves nothing behind; if a window opens first, it is written with its own
 * thread and time. Ranges follow their own switch, and ids those of CUDA. Any thread; errno is
 * kept. */
#ifndef RANKTRACE_CUPTI_NVTX_HELD_H
#define RANKTRACE_CUPTI_NVTX_HELD_H

#include "cupti/nvtx_event.h"

enum held_answer {
    HELD_KEPT,
    HELD_DROPPED,
    HELD_NOT /* the event is to be recorded as ever */
};

/* For every event of the calling thread. */
enum held_answer nvtx_held_offer(const struct nvtx_event *event);

/* Once there is a spool. */
void nvtx_held_start(bool only_ids);

#endif
