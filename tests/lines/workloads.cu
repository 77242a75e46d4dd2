/* Runs the kernels of kernels.cu: workloads NAME [CUBIN...]. ../gpu/test_pc_sampling.py says what
 * each must leave. */
#include "../programs/cuda_calls.cuh"
#include "kernels.cu"

#include <cuda.h>
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>
#include <thread>

constexpr int BLOCKS = 1024;
constexpr int THREADS = 256;
constexpr int COUNT = 1 << 28;
constexpr int STEPS = 10000;

static float *data;

static void allocate()
{
    OK(cudaMalloc(&data, COUNT * sizeof *data));
    OK(cudaMemset(data, 0, COUNT * sizeof *data));
}

static void plant(int steps, cudaStream_t stream = nullptr)
{
    planted<<<BLOCKS, THREADS, 0, stream>>>(data, steps);
}

static void known()
{
    for (int i = 0; i < 4; i++) {
        plant(STEPS);
        for (int j = 0; j < 8; j++)
            memory_bound<<<BLOCKS, THREADS>>>(data, COUNT);
        compute_bound<<<BLOCKS, THREADS>>>(data, 10 * STEPS);
        inlining<<<BLOCKS, THREADS>>>(data, 2 * STEPS);
        calling<<<BLOCKS, THREADS>>>(data, 2 * STEPS);
    }
}

/* Each is unloaded as soon as it has run, and the next may get its addresses. */
static void unloading(char **cubins)
{
    for (; *cubins; cubins++) {
        CUmodule module;
        CUfunction function;
        int steps = 2 * STEPS;
        void *arguments[] = {&data, &steps};
        OK(DRIVER(cuModuleLoad)(&module, *cubins));
        OK(DRIVER(cuModuleGetFunction)(&function, module, "planted"));
        OK(DRIVER(cuLaunchKernel)(function, BLOCKS, 1, 1, THREADS, 1, 1, 0, nullptr, arguments,
                                  nullptr));
        OK(cudaDeviceSynchronize());
        OK(DRIVER(cuModuleUnload)(module));
    }
}

static void graph(bool first)
{
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t runnable;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    plant(STEPS, stream);
    plant(STEPS, stream);
    OK(cudaStreamEndCapture(stream, &captured));
    OK(cudaGraphInstantiateWithFlags(&runnable, captured, 0));
    if (!first)
        plant(STEPS, stream);
    for (int i = 0; i < 2; i++)
        OK(cudaGraphLaunch(runnable, stream));
}

/* Launches of 1 and of 3 parts of work, from a thread each. */
static void three_to_one()
{
    auto launch = [](int parts) {
        for (int i = 0; i < 4; i++)
            planted<<<BLOCKS, THREADS, 0, cudaStreamPerThread>>>(data, parts * STEPS);
    };
    std::thread other(launch, 3);
    launch(1);
    other.join();
}

int main(int argc, char **argv)
{
    EXPECT(argc > 1);
    std::string name = argv[1];
    if (name == "early") {
        allocate();
        plant(1);
        OK(cudaDeviceSynchronize());
    }
    MPI_Init(&argc, &argv);
    if (!data)
        allocate();
    if (name == "unloading")
        unloading(argv + 2);
    else if (name == "graph" || name == "graph_first")
        graph(name == "graph_first");
    else if (name == "three_to_one")
        three_to_one();
    else if (name == "many")
        for (int i = 0; i < 2000; i++)
            plant(10);
    else if (name == "long")
        for (int i = 0; i < 400; i++) {
            plant(STEPS);
            OK(cudaDeviceSynchronize());
        }
    else
        known();
    OK(cudaDeviceSynchronize());
    if (name == "killed") {
        sleep(3); /* samples are collected once a second */
        raise(SIGKILL);
    }
    return MPI_Finalize();
}
