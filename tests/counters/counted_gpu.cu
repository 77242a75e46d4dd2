/* Kernels whose counters and results are known beforehand, for tests/gpu/test_counters.py. */
#include "../programs/cuda_calls.cuh"
#include "../programs/scenario.h"

#include <atomic>
#include <dlfcn.h>
#include <thread>

enum { BYTES = 1 << 30, THREADS = 256, COPIES = 8, CELLS = 1 << 20, ADDITIONS = 5 };

__global__ void copy(const int4 *from, int4 *to)
{
    size_t i = (size_t)blockIdx.x * THREADS + threadIdx.x;
    to[i] = from[i];
}

/* A replay that did not put the memory back would show in the sum. */
__global__ void add(unsigned *cells)
{
    cells[blockIdx.x * THREADS + threadIdx.x] += threadIdx.x;
}

__global__ void await_flag(volatile int *flag)
{
    while (!*flag)
        continue;
}

__global__ void raise_flag(volatile int *flag)
{
    *flag = 1;
}

__global__ void nothing()
{
}

static void copy_each(int count, useconds_t pause)
{
    int4 *from;
    int4 *to;
    OK(cudaMalloc(&from, BYTES));
    OK(cudaMalloc(&to, BYTES));
    for (int i = 0; i < count; i++) {
        usleep(i ? pause : 0);
        copy<<<BYTES / sizeof *from / THREADS, THREADS>>>(from, to);
        OK(cudaDeviceSynchronize());
    }
}

static void copies()
{
    copy_each(COPIES, (useconds_t)number * 1000);
}

static void add_and_verify(bool in_a_graph)
{
    static unsigned result[CELLS];
    unsigned *cells;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaMalloc(&cells, sizeof result));
    OK(cudaMemsetAsync(cells, 0, sizeof result, stream));
    if (in_a_graph)
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < ADDITIONS; i++)
        add<<<CELLS / THREADS, THREADS, 0, stream>>>(cells);
    if (in_a_graph) {
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
        OK(cudaGraphLaunch(executable, stream));
    }
    OK(cudaMemcpyAsync(result, cells, sizeof result, cudaMemcpyDeviceToHost, stream));
    OK(cudaStreamSynchronize(stream));
    for (unsigned i = 0; i < CELLS; i++)
        EXPECT(result[i] == ADDITIONS * (i % THREADS));
}

/* Beside another thread's launches, in a graph, and in the context that follows a reset. */
static void additions()
{
    std::atomic<bool> done(false);
    std::thread other([&] {
        for (; !done; usleep(200))
            nothing<<<1, 1>>>();
    });
    add_and_verify(false);
    done = true;
    other.join();
    add_and_verify(true);
    OK(cudaDeviceReset());
    add_and_verify(false);
}

/* The second launch of raise_flag frees a running kernel, so it cannot run alone. Loading a kernel
 * waits for running ones, which is why each has been launched before. */
static void handshake()
{
    int *flag;
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaMalloc(&flag, sizeof *flag));
    raise_flag<<<1, 1>>>(flag);
    OK(cudaMemset(flag, 0, sizeof *flag));
    OK(cudaDeviceSynchronize());
    await_flag<<<1, 1, 0, streams[0]>>>(flag);
    raise_flag<<<1, 1, 0, streams[1]>>>(flag);
    OK(cudaDeviceSynchronize());
}

/* With the NCCL that NCCL_LIBRARY names, on two ranks. Each addition follows an all-reduce that is
 * still in flight, and the sums hold only if neither ran twice. */
static void all_reduces()
{
    enum { UINT32 = 3, SUM = 0 };
    struct unique_id {
        char bytes[128];
    } id = {};
    setenv("NCCL_HOSTID", rank ? "second" : "first", 1);
    void *nccl = dlopen(getenv("NCCL_LIBRARY"), RTLD_NOW);
    EXPECT(nccl);
    auto get_id = (int (*)(unique_id *))dlsym(nccl, "ncclGetUniqueId");
    auto join = (int (*)(void **, int, unique_id, int))dlsym(nccl, "ncclCommInitRank");
    auto all_reduce = (int (*)(void *, void *, size_t, int, int, void *, cudaStream_t))dlsym(
        nccl, "ncclAllReduce");
    auto leave = (int (*)(void *))dlsym(nccl, "ncclCommDestroy");
    unsigned *cells;
    unsigned result[THREADS];
    void *comm;
    OK(cudaMalloc(&cells, sizeof result));
    OK(cudaMemset(cells, 0, sizeof result));
    EXPECT(rank != 0 || get_id(&id) == 0);
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, WORLD);
    EXPECT(join(&comm, ranks, id, rank) == 0);
    for (int i = 0; i < ADDITIONS; i++) {
        add<<<1, THREADS>>>(cells);
        EXPECT(all_reduce(cells, cells, THREADS, UINT32, SUM, comm, NULL) == 0);
    }
    OK(cudaMemcpy(result, cells, sizeof result, cudaMemcpyDeviceToHost));
    for (unsigned i = 0; i < THREADS; i++)
        EXPECT(result[i] == ((2U << ADDITIONS) - 2) * i);
    EXPECT(leave(comm) == 0);
}

int main(int argc, char **argv)
{
    const scenario all[] = {
        SCENARIO(copies), SCENARIO(additions), SCENARIO(handshake), SCENARIO(all_reduces), {}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, all);
}
