/* CUPTI's range profiler on one context. Between begin and end, every kernel that any thread
 * launches there runs within its launch, once for each pass; at other times kernels run as ever.
 * Whatever goes wrong is a failure (core/failure.h). One thread at a time. */
#ifndef RANKTRACE_CUPTI_RANGE_PROFILER_H
#define RANKTRACE_CUPTI_RANGE_PROFILER_H

#include "cupti/metric_set.h"

struct range_profiler;

/* The set must last. */
struct range_profiler *range_profiler_open(struct metric_set *set, void *context);

bool range_profiler_begin(struct range_profiler *profiler);

/* True if exactly one kernel ran, whose values are then in the set. */
bool range_profiler_end(struct range_profiler *profiler);

/* The context must still exist, and be idle. */
void range_profiler_close(struct range_profiler *profiler);

#endif
