/* Records NVTX annotations, the ids of include/ranktrace.h, and the names of threads. It needs
 * neither a GPU, CUPTI nor their headers. */
#ifndef RANKTRACE_CUPTI_NVTX_H
#define RANKTRACE_CUPTI_NVTX_H

#include "core/options.h"

/* For InitializeInjectionNvtx2, with its argument and its result. Any thread, at any time. */
int nvtx_attach(const void *(*get_export_table)(uint32_t id));

/* The same for InitializeInjectionNvtxExtension. */
int nvtx_attach_extension(const void *module);

/* Between these two there is a spool. The second may come in the child of a fork. */
void nvtx_start(const struct options *options);
void nvtx_stop(void);

#endif
