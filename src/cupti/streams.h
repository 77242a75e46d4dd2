/* Turns the handles of streams into CUPTI's ids. Any thread of the program. */
#ifndef RANKTRACE_CUPTI_STREAMS_H
#define RANKTRACE_CUPTI_STREAMS_H

#include <stdbool.h>

/* Records a name for a CUstream or cudaStream_t of the program; NULL is the default stream. */
void stream_name(void *stream, const char *name);

#endif
