/* A GPU's sampling and counter hardware serves one process; a second gets nothing and runs five
 * times slower. So the first process of the host to ask for a GPU has it until it ends. Any
 * thread. */
#ifndef RANKTRACE_CUPTI_GPU_CLAIM_H
#define RANKTRACE_CUPTI_GPU_CLAIM_H

#include <stdbool.h>
#include <stdint.h>

/* True if this process has the GPU with that ordinal, now or from an earlier call. False without a
 * failure (core/failure.h) if another process has it. */
bool gpu_claim(uint32_t device);

#endif
