/* Known operations through the real NCCL that argv[1] names, on two ranks that share a GPU. Its
 * ranks are MPI's in reverse. */
#include "loaded_nccl.cuh"

#include <mpi.h>
#include <unistd.h>

enum { REPLAYS = 3, BUFFER_BYTES = 1 << 16, HANG_SECONDS = 80 };

static void *comm;
static cudaStream_t stream;
static float *in;
static float *out;

static void all_reduce(size_t count, size_t offset = 0)
{
    OK(nccl("ncclAllReduce", in + offset, out + offset, count, FLOAT32, SUM, comm, stream));
}

static void exchange(size_t bytes, int peer)
{
    OK(nccl("ncclGroupStart"));
    OK(nccl("ncclSend", in, bytes, UINT8, peer, comm, stream));
    OK(nccl("ncclRecv", out, bytes, UINT8, peer, comm, stream));
    OK(nccl("ncclGroupEnd"));
}

static void outside_graphs(int peer)
{
    all_reduce(1024);
    OK(nccl("ncclBroadcast", in, out, (size_t)100, INT32, 0, comm, stream));
    OK(nccl("ncclAllGather", in, out, (size_t)64, FLOAT64, comm, stream));
    OK(nccl("ncclReduceScatter", in, out, (size_t)32, FLOAT32, SUM, comm, stream));
    OK(nccl("ncclReduce", in, out, (size_t)10, INT64, SUM, 1, comm, stream));
    exchange(256, peer);
    /* NCCL puts the larger one first. */
    OK(nccl("ncclGroupStart"));
    all_reduce(16);
    all_reduce(2048, 1024);
    OK(nccl("ncclGroupEnd"));
    OK(cudaStreamSynchronize(stream));
}

static void with_a_graph(int peer)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    all_reduce(512);
    exchange(128, peer);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < REPLAYS; i++)
        OK(cudaGraphLaunch(executable, stream));
    /* Behind replays that are under way, NCCL leaves the plan to a host function. */
    all_reduce(8);
    OK(cudaStreamSynchronize(stream));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
}

int main(int argc, char **argv)
{
    alarm(HANG_SECONDS);
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    setenv("WITNESS_LOG", rank ? "witness.1" : "witness.0", 1);
    load_nccl(argv[1], rank);

    float value = (float)(rank + 1);
    OK(cudaMalloc(&in, BUFFER_BYTES));
    OK(cudaMalloc(&out, BUFFER_BYTES));
    OK(cudaMemset(in, 0, BUFFER_BYTES));
    OK(cudaMemcpy(in, &value, sizeof value, cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    unique_id id = {};
    if (rank == 0)
        OK(nccl("ncclGetUniqueId", &id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    OK(nccl("ncclCommInitRank", &comm, 2, id, 1 - rank));
    void *first = comm;
    void *second;
    OK(nccl("ncclCommSplit", first, 0, rank, &second, (void *)NULL));

    comm = second;
    all_reduce(4);
    OK(cudaStreamSynchronize(stream));
    comm = first;
    outside_graphs(rank);
    with_a_graph(rank);

    OK(cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost));
    printf("sum %g\n", value);
    OK(nccl("ncclCommDestroy", second));
    OK(nccl("ncclCommDestroy", first));
    return MPI_Finalize();
}
