/* The texts that NVTX hands over: wide ones, and those that a handle stands for (domains and
 * registered strings). Handles last as long as the process, whether or not anything is recorded,
 * and equal texts get equal handles. Any thread; errno is kept. */
#ifndef RANKTRACE_CUPTI_NVTX_TEXTS_H
#define RANKTRACE_CUPTI_NVTX_TEXTS_H

#include "cupti/nvtx_abi.h"

#include <stdbool.h>

/* A message as UTF-8 that ends with a NUL. It may point into itself, so it is not to be copied. */
struct nvtx_text {
    const char *bytes;
    size_t size;
    bool lost; /* there was no room for it */
    char *allocated;
    char room[256];
};

/* No message, a null pointer and a handle that we never gave are all "". */
void nvtx_text_open(struct nvtx_text *text, struct nvtx_message message);
void nvtx_text_close(struct nvtx_text *text);

/* Never 0, which is the default domain. When too much has been registered, the handle is that of
 * a lost text. */
uintptr_t nvtx_register_string(struct nvtx_message message);
uintptr_t nvtx_register_domain(struct nvtx_message name);

/* The handle, or 0 if we never gave it. */
uint32_t nvtx_domain(uintptr_t handle);

/* The name of a domain that nvtx_domain gave, as a text of the journal. There must be a spool. */
uint32_t nvtx_domain_text(uint32_t domain);

#endif
