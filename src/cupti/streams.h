/* Turns the handles of contexts and streams into CUPTI's ids, which the records of GPU work have,
 * and follows their lives. Any thread of the program. */
#ifndef RANKTRACE_CUPTI_STREAMS_H
#define RANKTRACE_CUPTI_STREAMS_H

#include "core/records.h"

#include <stdbool.h>

/* Between these two CUPTI may be asked. */
void streams_start(void);
void streams_stop(void);

/* Stops, and forgets the contexts, unless a thread is naming a stream. */
bool streams_stop_if_idle(void);

/* Handles must be valid; a NULL context is the thread's current one. Whatever CUPTI does not know
 * is left out of the result's `how`. */
struct target_record target_of_context(void *context);
struct target_record target_of_stream(void *context, void *stream, bool per_thread);

/* Records a name for a CUstream or cudaStream_t of the program; NULL is the default stream. */
void stream_name(void *stream, const char *name);

/* From CUPTI's resource callbacks. */
void context_changed(void *context, enum object_action action);
void stream_changed(void *context, void *stream, enum object_action action);

#endif
