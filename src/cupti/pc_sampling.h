/* Decides which contexts are sampled and how, and when their samples are collected. The first rank
 * to launch a kernel on a GPU claims it (gpu_claim.h). Any thread. */
#ifndef RANKTRACE_CUPTI_PC_SAMPLING_H
#define RANKTRACE_CUPTI_PC_SAMPLING_H

#include "core/options.h"
#include "cupti/vendor.h"

/* Also after a release. The rest does nothing if the options leave sampling off. */
void pc_sampling_start(const struct options *options);

/* CUPTI also shows a module when it samples it, which is all that is seen of one that was loaded
 * before recording began. */
void pc_sampling_module_loaded(const CUpti_ResourceData *data);
void pc_sampling_module_used(const CUpti_ResourceData *data);
void pc_sampling_module_unloading(void);

/* The samplers follow their switch here, so that a window has the samples of its kernels. */
void pc_sampling_before_launch(const CUpti_CallbackData *data);
void pc_sampling_after_launch(void);

/* Now and then. */
void pc_sampling_collect(void);

/* Before the context is destroyed. */
void pc_sampling_forget(CUcontext context);

/* Stops the samplers, which waits for the kernels that are running, until the next start. */
void pc_sampling_release(void);

/* Disabling a sampler waits for the kernels that are running, so without `idle` it is left on. */
void pc_sampling_stop(bool idle);

#endif
