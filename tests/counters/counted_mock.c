/* Generated launches for the counters of the mock. test_counting.py says what each must leave. */
#include "../programs/scenario.h"
#include "script.h"

#include <pthread.h>
#include <ranktrace.h>
#include <stdatomic.h>
#include <unistd.h>

#define COPY "_Z4copyPKfPf"
#define SCALE "_Z5scaleIfLi4EEvPT_" /* void scale<float, 4>(float*) */
#define NCCL "_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LLv"
#define STREAM mock_stream(1, 21)

static void launch(const char *name, uint64_t bytes)
{
    mock_kernels_read(bytes);
    mock_launch(name, STREAM);
}

static void launches(void)
{
    for (uint64_t i = 1; i <= 5; i++) {
        launch(COPY, i << 20);
        launch(SCALE, i);
    }
    fputs("launched\n", stderr);
}

/* The recorder's thread collects at least once on the way. */
static void spread_out(void)
{
    for (uint64_t i = 1; i <= 5; i++) {
        usleep(i > 1 ? 300000 : 0);
        launch(COPY, i << 20);
    }
}

/* Only the launches that read 2 and 4 MiB are in a window, and a detach lies between them. */
static void paused(void)
{
    for (int i = 1; i <= 5; i++) {
        MPI_Pcontrol(i % 2 == 0);
        usleep(20000);
        launch(COPY, (uint64_t)i << 20);
        usleep(20000);
        for (; i == 3 && !ranktrace_detach(); usleep(1000))
            RUNTIME(cudaStreamSynchronize_v3020, STREAM);
    }
}

static void killed(void)
{
    for (uint64_t i = 1; i <= 5; i++) {
        usleep(3000);
        launch(COPY, i << 20);
    }
    mock_await_samples();
    _exit(9);
}

static void both_gpus(void)
{
    launch(COPY, 0);
    mock_use_context(2);
    mock_launch(COPY, NULL);
}

static atomic_bool done;

static void *launch_nccl(void *unused)
{
    while (!done) {
        launch(NCCL, 0);
        usleep(50);
    }
    return unused;
}

static void beside_nccl(void)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, launch_nccl, NULL) == 0);
    for (int i = 0; i < 50; i++) {
        launch(COPY, 7);
        usleep(200);
    }
    done = true;
    EXPECT(pthread_join(thread, NULL) == 0);
}

static void graphs(void)
{
    mock_begin_capture(MOCK_CAPTURED_STREAM);
    mock_launch(COPY, MOCK_CAPTURED_STREAM);
    mock_launch(NCCL, MOCK_CAPTURED_STREAM);
    launch(COPY, 1);
    struct mock_graph graph = mock_end_capture();
    launch(COPY, 2);
    mock_launch_graph(&graph, STREAM);
}

static void only_nccl(void)
{
    launch(NCCL, 0);
}

static void then_nccl(void)
{
    launch(COPY, 1);
    launch(NCCL, 0);
    launch(COPY, 2);
}

static void then_ipc(void)
{
    launch(COPY, 1);
    RUNTIME(cudaIpcGetMemHandle_v4010, &(cudaIpcMemHandle_t){""}, (void *)0x1000);
    launch(COPY, 2);
}

/* To the mock, an odd address is on the GPU. */
static void then_mpi(void)
{
    _Alignas(2) char buffers[4] = "";
    launch(COPY, 1);
    MPI_Sendrecv(buffers, 1, MPI_CHAR, 0, 0, buffers + 1, 1, MPI_CHAR, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    launch(COPY, 2);
}

static void then_nvshmem(void)
{
    launch(COPY, 1);
    launch("nvshmemi_init_array_kernel", 0);
    launch(COPY, 2);
}

static void busy(void)
{
    mock_be_busy(true);
    launch(COPY, 1);
    mock_be_busy(false);
    launch(COPY, 2);
}

static void failure_and_reset(void)
{
    cudaLaunchKernel_v7000_params wrong = {COPY, {0, 0, 0}, {1, 1, 1}, NULL, 0, NULL};
    mock_exit(mock_enter(MOCK_ID(RUNTIME, cudaLaunchKernel_v7000), &wrong, COPY),
              cudaErrorInvalidConfiguration);
    launch(COPY, 1);
    mock_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, mock_context(1), NULL, 0, 0);
    mock_use_context(3);
    mock_kernels_read(2);
    mock_launch(COPY, NULL);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, MPI_THREAD_SINGLE,
                        (struct scenario[]){SCENARIO(launches),
                                            SCENARIO(spread_out),
                                            SCENARIO(paused),
                                            SCENARIO(killed),
                                            SCENARIO(both_gpus),
                                            SCENARIO(beside_nccl),
                                            SCENARIO(graphs),
                                            SCENARIO(only_nccl),
                                            SCENARIO(then_nccl),
                                            SCENARIO(then_ipc),
                                            SCENARIO(then_mpi),
                                            SCENARIO(then_nvshmem),
                                            SCENARIO(busy),
                                            SCENARIO(failure_and_reset),
                                            {0}});
}
