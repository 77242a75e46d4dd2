/* Counts iterations by the range or mark that --iteration-marker names (core/scheduler.h). Any
 * thread, while `iteration_marker` is set; errno is kept. */
#ifndef RANKTRACE_CUPTI_NVTX_ITERATIONS_H
#define RANKTRACE_CUPTI_NVTX_ITERATIONS_H

#include "cupti/nvtx_event.h"

/* Before a push, a start or a mark is recorded, and after a pop or an end, so that a window holds
 * the ranges of its iterations. A push has its level already. */
void nvtx_iterations_hear(const struct nvtx_event *event);

#endif
