/* Kernels whose hot lines and stall reasons are known. Tests find a line by what it "marks". */
#include "inlined.cuh"

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void planted(float *data, int steps)
{
    float value = data[THREAD];
    for (int i = 0; i < steps; i++) {
        value = value * 1.0001f + 0.5f; /* marks before */
#pragma unroll
        for (int j = 0; j < 64; j++)
            value = value * value + 0.125f; /* marks planted */
        value = value * 0.25f - 0.5f;       /* marks after */
    }
    data[THREAD] = value;
}

extern "C" __global__ void memory_bound(float *data, int count)
{
    for (int i = THREAD; i < count; i += (int)(gridDim.x * blockDim.x))
        data[i] += 1.0f; /* marks memory */
}

/* Independent chains in many warps: only the arithmetic unit holds them back. */
extern "C" __global__ void compute_bound(float *data, int steps)
{
    double a = data[THREAD];
    double b = a + 1;
    for (int i = 0; i < steps; i++)
        a = a * a + 0.125, b = b * b + 0.125; /* marks compute */
    data[THREAD] = (float)(a + b);
}

extern "C" __global__ void inlining(float *data, int steps)
{
    float value = data[THREAD];
    for (int i = 0; i < steps; i++)
        value = middle(value); /* marks inlining */
    data[THREAD] = value;
}

__device__ __attribute__((noinline)) float called(float value, int steps)
{
    for (int i = 0; i < steps; i++)
        value = __cosf(__cosf(__cosf(__cosf(value)))); /* marks called */
    return value;
}

extern "C" __global__ void calling(float *data, int steps)
{
    float value = middle(data[THREAD]); /* marks calling */
    data[THREAD] = called(value, steps);
}
