/* CUPTI's PM sampling on one GPU: set it up, and move its samples into the calling thread's lane.
 * It outlives the GPU's contexts. One thread at a time. */
#ifndef RANKTRACE_CUPTI_PM_SAMPLER_H
#define RANKTRACE_CUPTI_PM_SAMPLER_H

#include "cupti/metric_set.h"

struct pm_sampler;

/* The set must last. Returns once work is sure to fall into a sample, or gives NULL with a failure
 * (core/failure.h). */
struct pm_sampler *pm_sampler_start(struct metric_set *set, int64_t interval_ns,
                                    int64_t buffer_size);

/* At least every few seconds. */
void pm_sampler_collect(struct pm_sampler *sampler);

/* Waits for the sample that is under way, collects the rest, and frees it. */
void pm_sampler_stop(struct pm_sampler *sampler);

#endif
