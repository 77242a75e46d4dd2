/* The solver's kernels, for C. All pointers are to device memory, and no launch waits. */
#ifndef JACOBI_KERNELS_H
#define JACOBI_KERNELS_H

#include <cuda_runtime_api.h>

#include "stencil.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fails if the program holds no code that the current GPU can run. */
cudaError_t kernels_load(void);

/* Leaves a sum of squared residuals for each block in `block_sums`. */
cudaError_t launch_sweep(struct band part, const double *from, double *to, double *block_sums,
                         int blocks, cudaStream_t stream);

cudaError_t launch_sum(const double *block_sums, int blocks, double *total, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
