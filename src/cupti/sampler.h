/* CUPTI's PC sampling on one context: set it up, and move its samples into the calling thread's
 * lane. One thread at a time. */
#ifndef RANKTRACE_CUPTI_SAMPLER_H
#define RANKTRACE_CUPTI_SAMPLER_H

#include "cupti/vendor.h"

struct sampler;

struct sampler_settings {
    bool serialized;
    uint32_t period_log2;
    size_t hardware_bytes, scratch_bytes; /* 0 leaves it to CUPTI */
};

/* NULL with a failure (core/failure.h). */
struct sampler *sampler_start(CUcontext context, uint32_t device, struct sampler_settings settings);

void sampler_collect(struct sampler *sampler);

/* Collects, and from then on keeps its samples or throws them away. A new one keeps them. */
void sampler_keep(struct sampler *sampler, bool keep);

bool sampler_has_samples(const struct sampler *sampler);

/* If so it takes no more samples, and only a new sampler will. */
bool sampler_overflowed(const struct sampler *sampler);

/* Collects the rest, and frees it. The context must still exist. */
void sampler_stop(struct sampler *sampler);

#endif
