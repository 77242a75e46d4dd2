/* Has CUPTI record what the GPUs do, and takes its buffers on whichever thread delivers them. */
#ifndef RANKTRACE_CUPTI_ACTIVITIES_H
#define RANKTRACE_CUPTI_ACTIVITIES_H

#include "core/options.h"

/* Also after a drain. False with a failure (core/failure.h). */
bool activities_start(const struct options *options, bool driver_was_up);

/* Between attaching again and opening a window. On a busy GPU CUPTI then drops a record of its own,
 * and may miss a launch that another thread makes at that moment. Neither is a window's. */
void activities_settle(void);

/* What can be asked for only once the driver is up. Until `last_chance`, a refusal leaves it to a
 * later call. Any thread. */
void activities_driver_is_up(bool last_chance);

/* The time from `began` until now is ranktrace's, and would otherwise look like the program's. Any
 * thread. */
void activities_record_overhead(const char *kind, int64_t began);

/* After a kernel's launch, to notice that its record went elsewhere. Any thread. */
void activities_expect_kernel(void);

/* Takes the finished records. From a thread of our own, or from one of the program between CUDA
 * calls. That one should do it `if_low` on buffers: better a pause than a loss. */
void activities_collect(bool if_low);

/* Takes the finished records, until those of all kernels that were launched in a window have come,
 * or the time is over. False if it is. */
bool activities_await(int64_t wait_ns);

/* The same, until no work at all is in flight. */
bool activities_await_idle(int64_t wait_ns);

/* Between these two CUPTI records no new work. Unless `for_good`, a rest is left out where CUPTI
 * is known to hang in it. One thread at a time. */
void activities_rest(bool for_good);
void activities_wake(void);

/* Waits for work in flight without calling CUDA, takes what there is, and ends the recording.
 * False if some work is still running. */
bool activities_drain(int64_t wait_ns);

/* Counts as lost the kernels of the `launched` that were neither reported nor counted yet. */
void activities_account_for(int64_t launched);

#endif
