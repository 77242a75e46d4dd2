/* One kernel, launched from two call paths whose work is as 3 to 1, and the other ways to CUDA. */
#include <mpi.h>

constexpr int LAUNCHES = 20;
constexpr int STEPS = 200000;

namespace kernels
{
__global__ void iterate(float *value, int steps)
{
    float x = *value;
    for (int i = 0; i < steps; i++)
        x = x * x * 0.25f + 0.5f;
    *value = x;
}

template <typename T> __global__ void clear(T *value)
{
    *value = 0;
}
} // namespace kernels

/* It has its kernel's name, as wrappers often do. */
__attribute__((noinline)) void iterate(float *value, int steps)
{
    kernels::iterate<<<1, 1>>>(value, steps); // at: launch
    asm volatile("");
}

__attribute__((noinline)) void heavy(float *value)
{
    iterate(value, 3 * STEPS); // at: heavy
    asm volatile("");
}

__attribute__((noinline)) void light(float *value)
{
    iterate(value, STEPS); // at: light
    asm volatile("");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    float *value = nullptr;
    cudaMalloc(&value, sizeof *value); // at: allocate
    kernels::clear<<<1, 1>>>(value);   // at: template
    void *arguments[] = {&value};
    cudaLaunchKernel(kernels::clear<float>, 1, 1, arguments); // at: function
    for (int i = 0; i < LAUNCHES; i++) {
        heavy(value); // at: first
        light(value); // at: second
    }
    cudaError_t result = cudaDeviceSynchronize(); // at: wait
    MPI_Finalize();
    return result;
}
