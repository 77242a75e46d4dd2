/* A stand-in for as much of the CUDA runtime as two_paths.cu needs, over the mock. As in the real
 * one, each function calls the driver's hook itself. */
#include "script.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): nvcc's code calls these */

void **__cudaRegisterFatBinary(void *binary)
{
    return binary;
}

#define IGNORED(name)                                                                              \
    int name(void)                                                                                 \
    {                                                                                              \
        return 0;                                                                                  \
    }
IGNORED(__cudaRegisterFatBinaryEnd)
IGNORED(__cudaUnregisterFatBinary)
IGNORED(__cudaRegisterFunction)
IGNORED(__cudaInitModule)
IGNORED(__cudaGetKernel)
IGNORED(__cudaPushCallConfiguration)
IGNORED(__cudaPopCallConfiguration)

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    (void)func, (void)gridDim, (void)blockDim, (void)args, (void)sharedMem, (void)stream;
    mock_launch("_Z4stepv", NULL);
    return cudaSuccess;
}

extern __typeof__(cudaLaunchKernel) __cudaLaunchKernel __attribute__((alias("cudaLaunchKernel")));

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    *devPtr = (void *)0x7000;
    RUNTIME(cudaMalloc_v3020, devPtr, size);
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void)
{
    mock_exit(mock_enter(MOCK_ID(RUNTIME, cudaDeviceSynchronize_v3020), NULL, NULL), 0);
    return cudaSuccess;
}
