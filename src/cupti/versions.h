/* Stores the versions of the driver, the runtime and CUPTI, and how exact CUPTI's stamps are. */
#ifndef RANKTRACE_CUPTI_VERSIONS_H
#define RANKTRACE_CUPTI_VERSIONS_H

/* `runtime_address` is any address within the CUDA runtime, or NULL. A later call replaces an
 * earlier one. Not from within a callback. */
void versions_record(const void *runtime_address);

#endif
