/* The grid in GPU memory. All work goes through one stream. */
#include "backend.h"
#include "cuda_check.h"
#include "gpu_halo.h"
#include "kernels.h"
#include "options.h"

/* Few enough that all blocks are resident at once and last as long as the kernel. */
enum { BLOCKS_PER_MULTIPROCESSOR = 4 };

static struct {
    struct band band;
    int device, blocks;
    cudaStream_t stream;
    double *grids[GRIDS];
    int newest;
    double *block_sums, *total;
    double *host_total; /* pinned */
} gpu;

const char *gpu_select(int local_rank)
{
    int devices = 0;
    cudaError_t error = cudaGetDeviceCount(&devices);
    if (error == cudaSuccess && devices == 0)
        error = cudaErrorNoDevice;
    /* The runtime's own text for this also blames the version of a driver that is not there. */
    if (error == cudaErrorInsufficientDriver)
        return "the CUDA driver is missing or too old";
    if (error == cudaSuccess) {
        gpu.device = local_rank % devices;
        error = cudaSetDevice(gpu.device);
    }
    if (error == cudaSuccess)
        error = kernels_load();
    return error == cudaSuccess ? NULL : cudaGetErrorString(error);
}

static int start(const struct slab *slab, bool ipc)
{
    int multiprocessors = 0;
    CUDA_CHECK(
        cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, gpu.device));
    gpu.blocks = multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    gpu.band = slab->band;

    size_t bytes = band_points(gpu.band) * sizeof(double);
    CUDA_CHECK(cudaStreamCreateWithFlags(&gpu.stream, cudaStreamNonBlocking));
    for (int grid = 0; grid < GRIDS; grid++) {
        CUDA_CHECK(cudaMalloc((void **)&gpu.grids[grid], bytes));
        CUDA_CHECK(cudaMemsetAsync(gpu.grids[grid], 0, bytes, gpu.stream));
    }
    CUDA_CHECK(cudaMalloc((void **)&gpu.block_sums, gpu.blocks * sizeof(double)));
    CUDA_CHECK(cudaMalloc((void **)&gpu.total, sizeof(double)));
    CUDA_CHECK(cudaMallocHost((void **)&gpu.host_total, sizeof(double)));
    CUDA_CHECK(cudaStreamSynchronize(gpu.stream));
    return gpu_halo_start(slab, gpu.grids, gpu.stream, ipc);
}

static void sweep(void)
{
    const double *from = gpu.grids[gpu.newest];
    gpu.newest = (gpu.newest + 1) % GRIDS;
    double *to = gpu.grids[gpu.newest];
    CUDA_CHECK(launch_sweep(gpu.band, from, to, gpu.block_sums, gpu.blocks, gpu.stream));
}

static void exchange_halos(void)
{
    gpu_halo_exchange(gpu.newest);
}

static double squared_residual(void)
{
    CUDA_CHECK(launch_sum(gpu.block_sums, gpu.blocks, gpu.total, gpu.stream));
    CUDA_CHECK(cudaMemcpyAsync(gpu.host_total, gpu.total, sizeof(double), cudaMemcpyDeviceToHost,
                               gpu.stream));
    CUDA_CHECK(cudaStreamSynchronize(gpu.stream));
    return *gpu.host_total;
}

static void stop(void)
{
    gpu_halo_stop();
    CUDA_CHECK(cudaFreeHost(gpu.host_total));
    CUDA_CHECK(cudaFree(gpu.total));
    CUDA_CHECK(cudaFree(gpu.block_sums));
    for (int grid = 0; grid < GRIDS; grid++)
        CUDA_CHECK(cudaFree(gpu.grids[grid]));
    CUDA_CHECK(cudaStreamDestroy(gpu.stream));
}

const struct backend gpu_backend = {
    .name = "GPU",
    .default_size = DEFAULT_GPU_SIZE,
    .start = start,
    .sweep = sweep,
    .exchange_halos = exchange_halos,
    .squared_residual = squared_residual,
    .stop = stop,
};
