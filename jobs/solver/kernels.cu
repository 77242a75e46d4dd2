#include "kernels.h"

constexpr int THREADS = 256;

/* Adds in a fixed order, unlike atomics, so that every run prints the same digits. */
static __device__ double sum_over_block(double value)
{
    __shared__ double sums[THREADS];
    sums[threadIdx.x] = value;
    __syncthreads();
    for (unsigned half = THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
        __syncthreads();
    }
    return sums[0];
}

/* A row always falls to the same block, so repeated visits never write to it at the same time. */
__global__ void jacobi_sweep(band part, const double *__restrict__ from, double *__restrict__ to,
                             double *block_sums)
{
    double sum = 0;
    for (long done = 0; done < part.visits; done += part.rows) {
        int rows = (int)min((long)part.rows, part.visits - done);
        for (int row = 1 + (int)blockIdx.x; row <= rows; row += (int)gridDim.x) {
            double row_sum = 0;
            for (int column = 1 + (int)threadIdx.x; column <= part.columns; column += THREADS)
                row_sum += relax_point(part, from, to, row, column);
            /* A branch would let the compiler make the repeated visits cheaper than the first. */
            sum += row_sum * (done == 0);
        }
    }
    sum = sum_over_block(sum);
    if (threadIdx.x == 0)
        block_sums[blockIdx.x] = sum;
}

__global__ void sum_residual(const double *block_sums, int blocks, double *total)
{
    double sum = 0;
    for (int block = (int)threadIdx.x; block < blocks; block += THREADS)
        sum += block_sums[block];
    sum = sum_over_block(sum);
    if (threadIdx.x == 0)
        *total = sum;
}

cudaError_t kernels_load(void)
{
    cudaFuncAttributes attributes;
    cudaError_t error = cudaFuncGetAttributes(&attributes, jacobi_sweep);
    return error != cudaSuccess ? error : cudaFuncGetAttributes(&attributes, sum_residual);
}

cudaError_t launch_sweep(band part, const double *from, double *to, double *block_sums, int blocks,
                         cudaStream_t stream)
{
    jacobi_sweep<<<blocks, THREADS, 0, stream>>>(part, from, to, block_sums);
    return cudaGetLastError();
}

cudaError_t launch_sum(const double *block_sums, int blocks, double *total, cudaStream_t stream)
{
    sum_residual<<<1, THREADS, 0, stream>>>(block_sums, blocks, total);
    return cudaGetLastError();
}
