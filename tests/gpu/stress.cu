/* Hard cases for a recorder: stress CASE ENDING [NUMBER]. It prints how many kernels it launched.
 *
 * ENDING is finalize; exit, which skips MPI_Finalize; or plain, which never calls MPI. */
#include "../programs/cuda_calls.cuh"

#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

static std::atomic<long long> launched;

extern "C" __global__ void plain()
{
}

static __device__ long long now()
{
    long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

extern "C" __global__ void spin(long long nanoseconds)
{
    for (long long start = now(); now() - start < nanoseconds;)
        ;
}

extern "C" __global__ void faulty(int *nowhere, bool trap)
{
    if (trap)
        __trap();
    *nowhere = 1;
}

static void count_launch()
{
    launched += cudaGetLastError() == cudaSuccess;
}

/* The grid tells whose kernel it is. */
static void launch(int count, cudaStream_t stream = nullptr, unsigned grid = 1)
{
    for (int i = 0; i < count; i++) {
        plain<<<grid, 1, 0, stream>>>();
        count_launch();
    }
}

static void launch_spin(int milliseconds)
{
    spin<<<1, 1>>>(milliseconds * 1000000LL);
    count_launch();
}

/* Streams, events and memory come and go meanwhile, so that the threads reuse each other's handles.
 */
static void work(unsigned grid, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        cudaStream_t stream;
        cudaEvent_t event;
        void *memory;
        OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        OK(cudaMalloc(&memory, (size_t)4096 * grid));
        OK(cudaMemsetAsync(memory, (int)grid, 4096, stream));
        launch(1000, stream, grid);
        OK(cudaEventRecord(event, stream));
        OK(cudaEventSynchronize(event));
        OK(cudaFree(memory));
        OK(cudaEventDestroy(event));
        OK(cudaStreamDestroy(stream));
    }
}

template <typename Meanwhile> static void in_threads(int rounds, Meanwhile meanwhile)
{
    std::vector<std::thread> threads;
    for (unsigned grid = 1; grid <= 8; grid++)
        threads.emplace_back(work, grid, rounds);
    meanwhile();
    for (std::thread &thread : threads)
        thread.join();
}

/* The children are made while other threads are inside CUDA and the recorder. */
static void fork_children()
{
    while (launched == 0)
        usleep(100);
    for (int i = 0; i < 9; i++) {
        pid_t child = fork();
        if (child == 0 && i % 3 == 0)
            execlp("true", "true", nullptr);
        if (child == 0 && i % 3 == 1)
            usleep(20000);
        if (child == 0)
            _exit(0);
        int status = -1;
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
}

static void fork_and_exit()
{
    launch(100);
    OK(cudaDeviceSynchronize());
    pid_t child = fork();
    if (child == 0)
        exit(0);
    EXPECT(waitpid(child, nullptr, 0) == child);
    launch(100);
    OK(cudaDeviceSynchronize());
}

/* The first kernel holds the others back, so that all are launched before the fault. */
static void fault(bool trap)
{
    cudaFuncAttributes loaded;
    OK(cudaFuncGetAttributes(&loaded, faulty));
    launch(5);
    OK(cudaDeviceSynchronize());
    launch_spin(100);
    launch(5);
    faulty<<<1, 1>>>((int *)16, trap);
    count_launch();
    launch(5);
    printf("error %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    launch(5);
}

/* Nothing waits for the work before a reset. */
static void resets()
{
    for (unsigned grid = 1; grid <= 3; grid++) {
        void *memory;
        cudaStream_t stream;
        OK(cudaMalloc(&memory, 4096));
        OK(cudaStreamCreate(&stream));
        launch(1, stream, grid);
        launch_spin(20);
        launch(999, stream, grid);
        OK(grid < 3 ? cudaDeviceReset() : cudaDeviceSynchronize());
    }
}

static void graphs(int thousands)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 1000; i++)
        plain<<<1, 1, 0, stream>>>();
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&runnable, graph));
    for (int i = 0; i < thousands; i++, launched += 1000)
        OK(cudaGraphLaunch(runnable, stream));
    OK(cudaStreamSynchronize(stream));
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 3);
    std::string name = argv[1];
    std::string ending = argv[2];
    int number = argc > 3 ? atoi(argv[3]) : 0;
    if (ending != "plain")
        MPI_Init(&argc, &argv);

    if (name == "threads") {
        in_threads(number, [] {});
    } else if (name == "fork_among_threads") {
        in_threads(number, fork_children);
    } else if (name == "fork_and_exit") {
        fork_and_exit();
    } else if (name == "in_flight") {
        launch(3);
        OK(cudaDeviceSynchronize());
        launch_spin(number);
        launch(10);
    } else if (name == "illegal_address" || name == "trap") {
        fault(name == "trap");
    } else if (name == "resets") {
        resets();
    } else {
        EXPECT(name == "graphs");
        graphs(number);
    }
    printf("launched %lld\n", launched.load());
    fflush(stdout);
    if (ending == "finalize")
        MPI_Finalize();
}
