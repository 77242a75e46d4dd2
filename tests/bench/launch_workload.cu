/* Empty kernels, launched back to back into one stream: by <<<>>>, or with BY_FUNCTION as
 * libraries do it. With DETACHED, they are timed once ranktrace has recorded some and let go. */
#include <stdio.h>
#include <stdlib.h>

#ifdef DETACHED
#include <ranktrace.h>
#include <unistd.h>
#endif

#include "workload.h"

static cudaStream_t stream;

__global__ void empty_kernel()
{
}

static void check(cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "bench_launch: %s\n", cudaGetErrorString(error));
    exit(EXIT_FAILURE);
}

const char *workload_prepare(void)
{
    int devices = 0;
    cudaError_t error = cudaGetDeviceCount(&devices);
    if (error == cudaErrorInsufficientDriver)
        return "no GPU: the CUDA driver is missing or too old";
    if (error != cudaSuccess)
        return cudaGetErrorString(error);
    cudaDeviceProp properties;
    check(cudaGetDeviceProperties(&properties, 0));
    printf("device: %s\n", properties.name);
    check(cudaStreamCreate(&stream));
#ifdef DETACHED
    printf("before the detach: %ld\n", workload_run(0, 1000));
    workload_wait();
    for (int tries = 0; !ranktrace_detach(); tries++) {
        if (tries == 5000)
            check(cudaErrorTimeout);
        usleep(1000);
        check(cudaStreamSynchronize(stream));
    }
#endif
    return NULL;
}

long workload_run(int, long repeats)
{
    for (long launch = 0; launch < repeats; launch++) {
#ifdef BY_FUNCTION
        cudaLaunchKernel((const void *)empty_kernel, dim3(1), dim3(1), NULL, 0, stream);
#else
        empty_kernel<<<1, 1, 0, stream>>>();
#endif
    }
    return repeats;
}

void workload_wait(void)
{
    check(cudaGetLastError());
    check(cudaStreamSynchronize(stream));
}
