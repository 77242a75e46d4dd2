/* CUPTI's PC sampling on one context: set it up, and move its samples into the calling thread's
 * lane. One thread at a time. */
#ifndef RANKTRACE_CUPTI_SAMPLER_H
#define RANKTRACE_CUPTI_SAMPLER_H

#include "cupti/vendor.h"

struct sampler;

/* NULL with a failure (core/failure.h). */
struct sampler *sampler_start(CUcontext context, uint32_t device, bool serialized);

void sampler_collect(struct sampler *sampler);

/* Collects the rest, and frees it. The context must still exist. */
void sampler_stop(struct sampler *sampler);

#endif
