/* Records NCCL operations, as NCCL's profiler plugin. */
#ifndef RANKTRACE_CUPTI_NCCL_H
#define RANKTRACE_CUPTI_NCCL_H

#include "core/options.h"

/* Between these two there is a spool. The second may come in the child of a fork. */
void nccl_start(const struct options *options);
void nccl_stop(void);

#endif
