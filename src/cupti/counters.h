/* GPU counters, over time or per kernel, as the rest of the GPU recorder sees them. A GPU is taken
 * up at the first work on it, by the one process that can claim it. What cannot be done costs the
 * counters and a note. Any thread. */
#ifndef RANKTRACE_CUPTI_COUNTERS_H
#define RANKTRACE_CUPTI_COUNTERS_H

#include "cupti/api_functions.h"

/* Whether they were ever started. Until then nothing but counters_start need be called. */
extern bool counters_in_use;

/* The options must last. After a stop they may be started again, and count launches afresh. */
void counters_start(const struct options *options);

/* `idle` says that no GPU work is running. */
void counters_stop(bool idle);

/* Before a call's entry is recorded, and after its end is. Only a launch that is `recorded` can
 * be counted by itself. */
void counters_before_call(const struct api_function *function, const CUpti_CallbackData *data,
                          bool recorded);
void counters_after_call(const struct api_function *function, const CUpti_CallbackData *data);

/* Moves samples into the spool. From a thread of our own. */
void counters_collect(void);

/* Before the context is destroyed. */
void counters_forget(CUcontext context);

/* Whether the kernel with this correlation id ran under the counters. */
bool counters_replayed(uint32_t correlation);

#endif
