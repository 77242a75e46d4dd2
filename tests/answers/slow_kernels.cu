/* Two ranks that share a GPU. In each named range one kernel is slow, and something else waits for
 * it. argv[1] names the NCCL. */
#include "../nccl/loaded_nccl.cuh"

#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

enum { ROUNDS = 2, SLOW_MS = 100, QUICK_MS = 1, HANG_SECONDS = 60 };

static int rank;
static void *comm;
static cudaStream_t stream;
static cudaStream_t other_stream;
static cudaEvent_t own_event;
static cudaEvent_t shared_event; /* Rank 1's. */
static float *values;

static __device__ unsigned long long wall_ns()
{
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* By the clock on the wall, so that a kernel takes as long whoever else gets slices of the GPU. */
static __device__ void spin(int milliseconds)
{
    for (unsigned long long began = wall_ns(); wall_ns() - began < milliseconds * 1000000ULL;)
        continue;
}

extern "C" __global__ void produce(int milliseconds)
{
    spin(milliseconds);
}

extern "C" __global__ void consume()
{
    spin(QUICK_MS);
}

static void behind_mpi(int slow_ms)
{
    int one = 1;
    produce<<<1, 1, 0, stream>>>(rank == 1 ? slow_ms : QUICK_MS);
    OK(cudaStreamSynchronize(stream));
    MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void behind_nccl(int slow_ms)
{
    produce<<<1, 1, 0, stream>>>(rank == 0 ? slow_ms : QUICK_MS);
    OK(nccl("ncclAllReduce", values, values, (size_t)256, FLOAT32, SUM, comm, stream));
    OK(cudaStreamSynchronize(stream));
}

/* Rank 1 never waits for its kernel, so the event alone leads to it. */
static void produce_and_share(int slow_ms)
{
    if (rank == 1) {
        produce<<<1, 1, 0, stream>>>(slow_ms);
        OK(cudaEventRecord(shared_event, stream));
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void ipc_stream(int slow_ms)
{
    produce_and_share(slow_ms);
    if (rank == 0) {
        OK(cudaStreamWaitEvent(stream, shared_event));
        consume<<<1, 1, 0, stream>>>();
        OK(cudaStreamSynchronize(stream));
    }
}

static void ipc_host(int slow_ms)
{
    produce_and_share(slow_ms);
    if (rank == 0)
        OK(cudaEventSynchronize(shared_event));
}

static void two_streams(int slow_ms)
{
    if (rank != 0)
        return;
    produce<<<1, 1, 0, stream>>>(slow_ms);
    OK(cudaEventRecord(own_event, stream));
    OK(cudaStreamWaitEvent(other_stream, own_event));
    consume<<<1, 1, 0, other_stream>>>();
    OK(cudaStreamSynchronize(other_stream));
}

static void set_up()
{
    OK(cudaMalloc(&values, 256 * sizeof *values));
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&other_stream, cudaStreamNonBlocking));
    OK(cudaEventCreateWithFlags(&own_event, cudaEventDisableTiming));
    struct {
        unique_id id;
        cudaIpcEventHandle_t event;
    } shared = {};
    if (rank == 1) {
        OK(nccl("ncclGetUniqueId", &shared.id));
        OK(cudaEventCreateWithFlags(&shared_event, cudaEventDisableTiming | cudaEventInterprocess));
        OK(cudaIpcGetEventHandle(&shared.event, shared_event));
    }
    MPI_Bcast(&shared, sizeof shared, MPI_BYTE, 1, MPI_COMM_WORLD);
    if (rank == 0)
        OK(cudaIpcOpenEventHandle(&shared_event, shared.event));
    OK(nccl("ncclCommInitRank", &comm, 2, shared.id, rank));
}

static void run(const char *name, void (*round)(int), int rounds, int slow_ms)
{
    nvtxRangePushA(name);
    for (int i = 0; i < rounds; i++) {
        round(slow_ms);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    nvtxRangePop();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*round)(int);
    } phases[] = {{"behind_mpi", behind_mpi},
                  {"behind_nccl", behind_nccl},
                  {"ipc_stream", ipc_stream},
                  {"ipc_host", ipc_host},
                  {"two_streams", two_streams}};
    alarm(HANG_SECONDS);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    load_nccl(argv[1], rank);
    set_up();
    /* The first use loads kernels and connects NCCL's ranks. */
    for (const auto &phase : phases)
        run("warm_up", phase.round, 1, QUICK_MS);
    for (const auto &phase : phases)
        run(phase.name, phase.round, ROUNDS, SLOW_MS);
    OK(cudaDeviceSynchronize());
    OK(nccl("ncclCommDestroy", comm));
    return MPI_Finalize();
}
