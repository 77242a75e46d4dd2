/* Kernels, copies and memsets: has CUPTI record them, and decodes its buffers into the lane of
 * whichever thread delivers them. */
#ifndef RANKTRACE_CUPTI_ACTIVITIES_H
#define RANKTRACE_CUPTI_ACTIVITIES_H

#include <stdbool.h>
#include <stdint.h>

/* False with a failure (core/failure.h). */
bool activities_start(int64_t buffer_cap);

/* Waits for work in flight without calling CUDA, takes what there is, and ends the recording.
 * False if some work is still running. */
bool activities_drain(int64_t wait_ns);

/* Counts as lost the kernels of the `launched` that were neither reported nor counted yet. */
void activities_account_for(int64_t launched);

#endif
