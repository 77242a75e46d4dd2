/* Known operations through the real NCCL that argv[1] names, on two ranks that share a GPU. NCCL is
 * loaded here, since it may exist only inside a Python package. Its ranks are MPI's in reverse. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MUST(call)                                                                                 \
    do {                                                                                           \
        int result = (int)(call);                                                                  \
        if (result) {                                                                              \
            fprintf(stderr, "line %d: %s gave %d\n", __LINE__, #call, result);                     \
            exit(3);                                                                               \
        }                                                                                          \
    } while (0)

enum { UINT8 = 1, INT32 = 2, INT64 = 4, FLOAT32 = 7, FLOAT64 = 8, SUM = 0 };
enum { REPLAYS = 3, BUFFER_BYTES = 1 << 16, HANG_SECONDS = 80 };

struct unique_id {
    char bytes[128];
};

static void *library;

/* Counts must be passed as size_t. */
template <typename... Arguments> static int nccl(const char *name, Arguments... arguments)
{
    void *function = dlsym(library, name);
    return function ? ((int (*)(Arguments...))function)(arguments...) : -1;
}

static void *comm;
static cudaStream_t stream;
static float *in;
static float *out;

static void all_reduce(size_t count, size_t offset = 0)
{
    MUST(nccl("ncclAllReduce", in + offset, out + offset, count, FLOAT32, SUM, comm, stream));
}

static void exchange(size_t bytes, int peer)
{
    MUST(nccl("ncclGroupStart"));
    MUST(nccl("ncclSend", in, bytes, UINT8, peer, comm, stream));
    MUST(nccl("ncclRecv", out, bytes, UINT8, peer, comm, stream));
    MUST(nccl("ncclGroupEnd"));
}

static void outside_graphs(int peer)
{
    all_reduce(1024);
    MUST(nccl("ncclBroadcast", in, out, (size_t)100, INT32, 0, comm, stream));
    MUST(nccl("ncclAllGather", in, out, (size_t)64, FLOAT64, comm, stream));
    MUST(nccl("ncclReduceScatter", in, out, (size_t)32, FLOAT32, SUM, comm, stream));
    MUST(nccl("ncclReduce", in, out, (size_t)10, INT64, SUM, 1, comm, stream));
    exchange(256, peer);
    /* NCCL puts the larger one first. */
    MUST(nccl("ncclGroupStart"));
    all_reduce(16);
    all_reduce(2048, 1024);
    MUST(nccl("ncclGroupEnd"));
    MUST(cudaStreamSynchronize(stream));
}

static void with_a_graph(int peer)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    all_reduce(512);
    exchange(128, peer);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < REPLAYS; i++)
        MUST(cudaGraphLaunch(executable, stream));
    /* Behind replays that are under way, NCCL leaves the plan to a host function. */
    all_reduce(8);
    MUST(cudaStreamSynchronize(stream));
    MUST(cudaGraphExecDestroy(executable));
    MUST(cudaGraphDestroy(graph));
}

int main(int argc, char **argv)
{
    alarm(HANG_SECONDS);
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    setenv("NCCL_HOSTID", rank ? "second" : "first", 1);
    setenv("WITNESS_LOG", rank ? "witness.1" : "witness.0", 1);
    library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library) {
        fprintf(stderr, "no NCCL: %s\n", dlerror());
        return 3;
    }

    float value = (float)(rank + 1);
    MUST(cudaMalloc(&in, BUFFER_BYTES));
    MUST(cudaMalloc(&out, BUFFER_BYTES));
    MUST(cudaMemset(in, 0, BUFFER_BYTES));
    MUST(cudaMemcpy(in, &value, sizeof value, cudaMemcpyHostToDevice));
    MUST(cudaDeviceSynchronize());
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    unique_id id = {};
    if (rank == 0)
        MUST(nccl("ncclGetUniqueId", &id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    MUST(nccl("ncclCommInitRank", &comm, 2, id, 1 - rank));
    void *first = comm;
    void *second;
    MUST(nccl("ncclCommSplit", first, 0, rank, &second, (void *)NULL));

    comm = second;
    all_reduce(4);
    MUST(cudaStreamSynchronize(stream));
    comm = first;
    outside_graphs(rank);
    with_a_graph(rank);

    MUST(cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost));
    printf("sum %g\n", value);
    MUST(nccl("ncclCommDestroy", second));
    MUST(nccl("ncclCommDestroy", first));
    return MPI_Finalize();
}
