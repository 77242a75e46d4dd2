/* The annotations that come before there is a spool. A program's outermost range often begins
 * before CUDA or MPI does, so they wait in a bounded amount of memory, and the recording is then
 * dated back to the first of them. Any thread; errno is kept. */
#ifndef RANKTRACE_CUPTI_NVTX_BACKLOG_H
#define RANKTRACE_CUPTI_NVTX_BACKLOG_H

#include "cupti/nvtx_event.h"

enum backlog_answer { BACKLOG_KEPT, BACKLOG_FULL, BACKLOG_CLOSED };

/* Copies the event of the calling thread. */
enum backlog_answer nvtx_backlog_add(const struct nvtx_event *event);

/* Moves the events into the spool, and counts those for which there was no room. `then` is called
 * before any thread is told that the backlog is closed. */
void nvtx_backlog_close(bool only_ids, void (*then)(void));

#endif
