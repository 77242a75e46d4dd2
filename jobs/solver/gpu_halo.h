/* Brings the neighbours' edge rows into a grid on the GPU: straight from their memory where CUDA
 * IPC reaches them, otherwise by MPI through pinned host memory. All ranks call each function
 * together. The grids and the stream stay the caller's, and must outlive gpu_halo_stop. */
#ifndef JACOBI_GPU_HALO_H
#define JACOBI_GPU_HALO_H

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "slab.h"

/* A sweep reads one grid and writes the other. */
enum { GRIDS = 2 };

/* Each grid is an allocation of its own. Returns how many neighbours CUDA IPC reaches. */
int gpu_halo_start(const struct slab *slab, double *const grids[GRIDS], cudaStream_t stream,
                   bool ipc);

/* Queues the copies into that grid, behind the sweep that writes it. Before the next call every
 * rank must have drained its stream: only then may buffers, events and edge rows be used again. */
void gpu_halo_exchange(int grid);

void gpu_halo_stop(void);

#endif
