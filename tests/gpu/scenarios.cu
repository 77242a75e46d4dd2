/* MPI+CUDA programs whose GPU work is known beforehand: scenarios NAME [NUMBER]. */
#include "../programs/cuda_calls.cuh"

#include <cuda.h>
#include <dlfcn.h>
#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

static int rank;
static int ranks;

namespace shapes
{
template <typename T, int N> __global__ void tiled(T *data)
{
    __shared__ T tile[N];
    tile[threadIdx.x % N] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[(threadIdx.x + 1) % N];
}
} // namespace shapes

extern "C" __global__ void plain()
{
}

/* Indexing by a value that is known only at run time keeps the array in local memory. */
__global__ void spilling(int *data)
{
    volatile int local[256];
    for (int i = 0; i < 256; i++)
        local[i] = i;
    data[0] = local[data[1] & 255];
}

__global__ void arithmetic(float *data, int steps)
{
    float value = data[threadIdx.x];
    for (int i = 0; i < steps; i++)
        value = value * 1.0001f + 0.5f;
    data[threadIdx.x] = value;
}

/* Says that it runs, then waits for the host's word, or for so many of the GPU's cycles. */
__global__ void waiting(volatile int *flags, int turn, long long cycles)
{
    flags[16] = turn;
    __threadfence_system();
    for (long long start = clock64(); flags[0] != turn && clock64() - start < cycles;)
        ;
}

constexpr long long SECOND = 2000000000;

static volatile int *mapped_flags()
{
    int *flags;
    OK(cudaHostAlloc(&flags, 256, cudaHostAllocMapped));
    memset(flags, 0, 256);
    return flags;
}

static void launch_plain(int count)
{
    for (int i = 0; i < count; i++)
        plain<<<1, 1>>>();
    OK(cudaDeviceSynchronize());
}

static cudaGraphExec_t capture_plain(cudaStream_t stream, int count)
{
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < count; i++)
        plain<<<1, 1, 0, stream>>>();
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&runnable, graph));
    return runnable;
}

/* tests/known_gpu_work.py says what a trace of this must hold. */
static void known()
{
    std::vector<char> host(1 << 16);
    float *data;
    void *never;
    cudaStream_t stream;
    cudaEvent_t event;
    OK(cudaMalloc(&data, 4 << 20));
    OK(cudaStreamCreate(&stream));
    OK(cudaEventCreate(&event));
    EXPECT(cudaMalloc(&never, (size_t)1 << 50) == cudaErrorMemoryAllocation);
    cudaGetLastError();

    OK(cudaMemset(data, 7, 4096));
    OK(cudaMemcpy(data, host.data(), 1000, cudaMemcpyHostToDevice));
    OK(cudaMemcpyAsync(data + 4096, data, 3000, cudaMemcpyDeviceToDevice, stream));
    shapes::tiled<float, 64><<<dim3(5, 3, 2), dim3(32, 2, 4), 1024, stream>>>(data);
    OK(cudaStreamSynchronize(stream));
    spilling<<<1, 1>>>((int *)data);
    OK(cudaMemcpy(host.data(), data, 2000, cudaMemcpyDeviceToHost));
    arithmetic<<<264, 256, 0, stream>>>(data, 2000000);
    OK(cudaEventRecord(event, stream));
    OK(cudaEventSynchronize(event));

    cudaGraphExec_t graph = capture_plain(stream, 3);
    OK(cudaGraphLaunch(graph, stream));
    OK(cudaGraphLaunch(graph, stream));

    cudaFunction_t function;
    OK(cudaGetFuncBySymbol(&function, (const void *)plain));
    OK(DRIVER(cuLaunchKernel)(function, 9, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
    OK(DRIVER(cuMemcpyHtoD_v2)((CUdeviceptr)data, host.data(), 4000));
    EXPECT(DRIVER(cuMemFree_v2)(1234) == CUDA_ERROR_INVALID_VALUE);
    OK(cudaDeviceSynchronize());

    cudaIpcMemHandle_t handle;
    OK(cudaIpcGetMemHandle(&handle, data));
    OK(cudaFree(data));
}

template <typename Handle> static Handle from_left(Handle handle)
{
    MPI_Sendrecv_replace(&handle, sizeof handle, MPI_BYTE, (rank + 1) % ranks, 0,
                         (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return handle;
}

/* Each rank opens the handles of the rank to its left: by the runtime, then by the driver. */
static void ipc()
{
    void *memory[2];
    cudaEvent_t events[2];
    for (int i = 0; i < 2; i++) {
        OK(cudaMalloc(&memory[i], (size_t)(2 * rank + i + 1) << 21));
        OK(cudaEventCreateWithFlags(&events[i], cudaEventInterprocess | cudaEventDisableTiming));
    }
    void *opened;
    cudaEvent_t opened_event;
    cudaIpcMemHandle_t handle;
    cudaIpcEventHandle_t event_handle;
    OK(cudaIpcGetMemHandle(&handle, memory[0]));
    OK(cudaIpcGetEventHandle(&event_handle, events[0]));
    OK(cudaIpcOpenMemHandle(&opened, from_left(handle), cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenEventHandle(&opened_event, from_left(event_handle)));
    OK(cudaIpcCloseMemHandle(opened));

    CUdeviceptr address;
    CUipcMemHandle driver_handle;
    CUipcEventHandle driver_event_handle;
    OK(DRIVER(cuIpcGetMemHandle)(&driver_handle, (CUdeviceptr)memory[1]));
    OK(DRIVER(cuIpcGetEventHandle)(&driver_event_handle, events[1]));
    OK(DRIVER(cuIpcOpenMemHandle_v2)(&address, from_left(driver_handle),
                                     CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    OK(DRIVER(cuIpcOpenEventHandle)(&opened_event, from_left(driver_event_handle)));
    OK(DRIVER(cuIpcCloseMemHandle)(address));
    MPI_Barrier(MPI_COMM_WORLD);
}

static void compute()
{
    float *data;
    OK(cudaMalloc(&data, 4096));
    for (int i = 0; i < 5; i++)
        arithmetic<<<264, 256>>>(data, 2000000);
    OK(cudaDeviceSynchronize());
}

/* Each kernel is certainly running during its MPI_Barrier, which pins its stamps from both sides.
 */
static void handshakes(int count)
{
    volatile int *flags = mapped_flags();
    for (int turn = 1; turn <= count; turn++) {
        waiting<<<1, 1>>>(flags, turn, 5 * SECOND);
        while (flags[16] != turn)
            ;
        MPI_Barrier(MPI_COMM_SELF);
        flags[0] = turn;
        OK(cudaDeviceSynchronize());
        usleep(5000);
    }
}

/* Graphs queue kernels far faster than single launches. All of them wait behind the first. */
static void backlog(int thousands)
{
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    cudaGraphExec_t graph = capture_plain(stream, 1000);
    waiting<<<1, 1, 0, stream>>>(mapped_flags(), 1, SECOND / 5);
    for (int i = 0; i < thousands; i++)
        OK(cudaGraphLaunch(graph, stream));
    OK(cudaDeviceSynchronize());
}

static void reduce_on_gpu(void *, void *, int *, MPI_Datatype *)
{
    launch_plain(1);
}

/* Messages of no bytes, so that an MPI which knows nothing of CUDA never touches their buffers. */
static void buffers()
{
    char plain_memory[8] = {};
    void *kinds[] = {plain_memory, (void *)mapped_flags(), nullptr, nullptr};
    OK(cudaMalloc(&kinds[2], 4096));
    OK(cudaMallocManaged(&kinds[3], 4096));
    for (int i = 0; i < 4; i++)
        MPI_Sendrecv(kinds[i], 0, MPI_BYTE, rank, i, kinds[3 - i], 0, MPI_BYTE, rank, i,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    OK(cudaGetLastError());
    MPI_Op operation;
    MPI_Op_create(reduce_on_gpu, 1, &operation);
    MPI_Reduce_local(plain_memory, plain_memory + 4, 1, MPI_INT, operation);
}

static void subscribe_to_cupti(const char *path)
{
    using Subscribe = int (*)(void **, void (*)(), void *);
    void *subscriber;
    void *library = dlopen(path, RTLD_NOW);
    EXPECT(library != nullptr);
    OK(((Subscribe)dlsym(library, "cuptiSubscribe"))(
        &subscriber, [] {}, nullptr));
}

static void finalize()
{
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    std::string name = argc > 1 ? argv[1] : "";
    const char *argument = argc > 2 ? argv[2] : "0";
    int number = atoi(argument);
    if (name == "early")
        launch_plain(2);
    if (name == "subscribed")
        subscribe_to_cupti(argument);
    if (name == "exit_handler")
        atexit(finalize);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    volatile int *flags = nullptr;
    if (name == "known") {
        known();
    } else if (name == "ipc") {
        ipc();
    } else if (name == "compute" || name == "early" || name == "subscribed") {
        compute();
    } else if (name == "reset") {
        for (int i = 0; i < 2; i++) {
            compute();
            OK(cudaDeviceReset());
        }
    } else if (name == "exit_handler") {
        compute();
        return 0;
    } else if (name == "captured") {
        cudaStream_t stream;
        OK(cudaStreamCreate(&stream));
        OK(cudaGraphLaunch(capture_plain(stream, 4), stream));
        compute();
    } else if (name == "in_flight") {
        launch_plain(3);
        flags = mapped_flags();
        waiting<<<1, 1>>>(flags, 1, number * SECOND / 10);
        plain<<<1, 1>>>();
    } else if (name == "handshakes") {
        handshakes(number);
    } else if (name == "backlog") {
        backlog(number);
    } else if (name == "buffers") {
        buffers();
    } else if (name == "many") {
        launch_plain(number);
    } else if (name == "fork") {
        launch_plain(1);
        if (fork() == 0)
            exit(0);
        wait(nullptr);
        launch_plain(1);
    } else {
        EXPECT(name == "hidden");
        int count = 0;
        setenv("CUDA_VISIBLE_DEVICES", "", 1);
        EXPECT(cudaGetDeviceCount(&count) == cudaErrorNoDevice);
    }
    MPI_Finalize();
    if (flags) {
        EXPECT(number < 100 || cudaStreamQuery(nullptr) == cudaErrorNotReady);
        flags[0] = 1;
        OK(cudaDeviceSynchronize());
    }
}
