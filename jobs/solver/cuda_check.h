/* CUDA_CHECK(call) ends the job if the call fails, and says which call it was. */
#ifndef JACOBI_CUDA_CHECK_H
#define JACOBI_CUDA_CHECK_H

#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CUDA_CHECK(call) cuda_check(call, #call)

static inline void cuda_check(cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "jacobi: %s: %s\n", call, cudaGetErrorString(error));
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

#endif
