/* Windows and detaches on a real GPU. test_switching.py says what each scenario must leave. A
 * kernel's grid is the number of the window that it belongs to. */
#include "../programs/cuda_calls.cuh"
#include "../programs/scenario.h"

#include <atomic>
#include <cuda_profiler_api.h>
#include <ranktrace.h>
#include <thread>

enum { WINDOWS = 3, LAUNCHES = 50, NODES = 3, PATIENCE_S = 8 };

static __device__ void spin(long long cycles)
{
    for (long long since = clock64(); clock64() - since < cycles;)
        continue;
}

__global__ void inside(long long cycles)
{
    spin(cycles);
}

__global__ void outside(long long cycles)
{
    spin(cycles);
}

__global__ void any()
{
}

__global__ void node(int *count)
{
    atomicAdd(count, 1);
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

struct Counting {
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph;
    int *count;
    int launches = 0;

    Counting()
    {
        cudaGraph_t captured;
        OK(cudaMalloc(&count, sizeof *count));
        OK(cudaMemsetAsync(count, 0, sizeof *count, stream));
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
        for (int i = 0; i < NODES; i++)
            node<<<1, 1, 0, stream>>>(count);
        OK(cudaStreamEndCapture(stream, &captured));
        OK(cudaGraphInstantiateWithFlags(&graph, captured, 0));
    }

    void launch()
    {
        OK(cudaGraphLaunch(graph, stream));
        launches++;
    }

    void verify()
    {
        int counted = 0;
        OK(cudaMemcpyAsync(&counted, count, sizeof counted, cudaMemcpyDeviceToHost, stream));
        OK(cudaStreamSynchronize(stream));
        EXPECT(counted == launches * NODES);
    }
};

/* Nothing is waited for at an edge, so slow kernels cross each. The last pause is long enough for
 * CUPTI's records to be turned off. */
static void windows()
{
    Counting work;
    for (int window = 1; window <= WINDOWS; window++) {
        for (int tick = 0; tick < (window == WINDOWS ? 22 : 1); tick++) {
            usleep(100000);
            work.launch();
            outside<<<1, 1, 0, work.stream>>>(20000000);
        }
        OK(cudaProfilerStart());
        for (int i = 0; i < LAUNCHES; i++)
            inside<<<window, 1, 0, work.stream>>>(i == 0 ? 40000000 : 0);
        work.launch();
        OK(cudaProfilerStop());
        outside<<<1, 1, 0, work.stream>>>(0);
    }
    work.verify();
}

static void detach()
{
    double since = MPI_Wtime();
    while (!ranktrace_detach()) {
        EXPECT(MPI_Wtime() - since < PATIENCE_S);
        OK(cudaFree(NULL));
        usleep(2000);
    }
    printf("detached in %.0f ms\n", (MPI_Wtime() - since) * 1e3);
    fflush(stdout);
}

static std::atomic<bool> done;
static std::atomic<int> open_window, served;

static void launch_window(int window, cudaStream_t stream)
{
    for (int i = 0; i < LAUNCHES; i++)
        inside<<<window, 1, 0, stream>>>(0);
}

static void load()
{
    cudaStream_t stream = new_stream();
    for (int seen = 0; !done;) {
        for (int i = 0; i < 10; i++)
            any<<<1, 1, 0, stream>>>();
        OK(cudaStreamSynchronize(stream));
        usleep(100);
        if (seen == open_window)
            continue;
        launch_window(seen = open_window, stream);
        served++;
    }
    OK(cudaGetLastError());
}

static void attach()
{
    double since = MPI_Wtime();
    MPI_Pcontrol(1);
    printf("attached in %.0f ms\n", (MPI_Wtime() - since) * 1e3);
    fflush(stdout);
}

static void cycles()
{
    std::thread threads[] = {std::thread(load), std::thread(load)};
    for (int cycle = 1; cycle <= number; cycle++) {
        attach();
        open_window = cycle;
        while (served < 2 * cycle)
            usleep(100);
        detach();
    }
    done = true;
    for (std::thread &thread : threads)
        thread.join();
}

/* One thread, whose kernels are still running when CUPTI is released. */
static void alone()
{
    cudaStream_t stream = new_stream();
    for (int cycle = 1; cycle <= number; cycle++) {
        attach();
        launch_window(cycle, stream);
        for (double since = MPI_Wtime(); !ranktrace_detach();) {
            EXPECT(MPI_Wtime() - since < PATIENCE_S);
            OK(cudaStreamSynchronize(stream));
            outside<<<1, 1, 0, stream>>>(4000000);
        }
        outside<<<1, 1, 0, stream>>>(0);
        OK(cudaStreamSynchronize(stream));
    }
}

static void samplers()
{
    for (int window = 1; window <= WINDOWS; window++) {
        outside<<<64, 128>>>(40000000);
        OK(cudaDeviceSynchronize());
        MPI_Pcontrol(1);
        inside<<<64, 128>>>(40000000);
        OK(cudaDeviceSynchronize());
        MPI_Pcontrol(0);
        if (window == WINDOWS - 1)
            detach();
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(windows), SCENARIO(cycles), SCENARIO(alone), SCENARIO(samplers), {NULL, NULL}};
    return run_scenario(argc, argv, MPI_THREAD_FUNNELED, scenarios);
}
