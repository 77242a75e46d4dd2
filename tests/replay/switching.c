/* Generated calls and GPU work across the edges of windows. test_switched.py says what each must
 * leave. Kernels are named for whether they belong in the trace. */
#include "../programs/scenario.h"
#include "script.h"

#include <pthread.h>
#include <ranktrace.h>
#include <stdatomic.h>

#define STREAM mock_stream(1, 20)
#define BARE(api, function) mock_enter(MOCK_ID(api, function), NULL, NULL)

static void start(void)
{
    struct mock_call outer = BARE(RUNTIME, cudaProfilerStart_v4000);
    mock_exit(BARE(DRIVER, cuProfilerStart), 0);
    mock_exit(outer, 0);
}

static void stop(void)
{
    mock_exit(BARE(DRIVER, cuProfilerStop), 0);
}

static void launch(const char *name, int times)
{
    while (times-- > 0)
        mock_launch(name, STREAM);
}

static void allocate(uintptr_t address)
{
    RUNTIME(cudaMalloc_v3020, &(void *){AT(address)}, MOCK_SHARED_BYTES);
}

static void command(const char *words)
{
    char line[4096];
    snprintf(line, sizeof line, "env -u LD_PRELOAD '%s' %s", getenv("COMMAND"), words);
    EXPECT(system(line) == 0); /* NOLINT(cert-env33-c) */
}

static void detach(void)
{
    while (!ranktrace_detach()) {
        launch("outside", 1);
        usleep(1000);
    }
    EXPECT(!mock_is_attached());
}

static void *stop_and_launch(void *unused)
{
    stop();
    launch("outside", 1);
    return unused;
}

static void *open_window(void *unused)
{
    start();
    return unused;
}

/* Another thread throws the switch in the middle of a launch. */
static void launch_across(const char *name, void *(*throw)(void *))
{
    cudaLaunchKernel_v7000_params given = {name, {1, 1, 1}, {256, 1, 1}, NULL, 0, STREAM};
    struct mock_call call = mock_enter(MOCK_ID(RUNTIME, cudaLaunchKernel_v7000), &given, name);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, throw, NULL) == 0 && pthread_join(thread, NULL) == 0);
    struct mock_call inner = ENTER(DRIVER, cuLaunchKernel, .hStream = STREAM);
    mock_kernel(name, STREAM);
    mock_exit(inner, 0);
    mock_exit(call, 0);
}

static void windows(void)
{
    launch("outside", 10);
    start();
    launch("first", 3);
    stop();
    launch("outside", 10);
    mock_memcpy(0x1000, 0x2000, 8, STREAM);
    launch_across("outside", open_window);
    usleep(30000);
    launch("second", 4);
    launch_across("second", stop_and_launch);
    while (mock_records_kernels())
        usleep(10000);
    launch("outside", 10);
    start();
    launch("third", 2);
}

static void *ask_for_detach(void *unused)
{
    ranktrace_detach();
    usleep(100000);
    return unused;
}

static void detach_in_launch(void)
{
    launch_across("inside", ask_for_detach);
    detach();
}

static void long_pause(void)
{
    allocate(1 << 30);
    stop();
    for (long i = 0; i < number; i++) {
        allocate(0x1000);
        launch("outside", 1);
        RUNTIME(cudaEventRecord_v3020, AT(0xe1), STREAM);
        mock_begin_capture(STREAM);
        launch("outside", 1);
        struct mock_graph graph = mock_end_capture();
        mock_launch_graph(&graph, STREAM);
        mock_resource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, mock_context(1), STREAM, 0, 0);
        RUNTIME(cudaFree_v3020, AT(0x1000));
    }
}

static void objects(void)
{
    allocate(1 << 24);
    allocate(2 << 24);
    RUNTIME(cudaEventRecord_v3020, AT(0xe1), STREAM);
    stop();
    launch("outside", 1);
    start();
    RUNTIME(cudaFree_v3020, AT(1 << 24));
    RUNTIME(cudaEventSynchronize_v3020, AT(0xe1));
    stop();
    RUNTIME(cudaFree_v3020, AT(2 << 24));
    allocate(2 << 24);
    RUNTIME(cudaEventRecord_v3020, AT(0xe1), STREAM);
    mock_begin_capture(STREAM);
    launch("node", 1);
    start();
    launch("node", 1);
    struct mock_graph graph = mock_end_capture();
    mock_launch_graph(&graph, STREAM);
    RUNTIME(cudaFree_v3020, AT(2 << 24));
    RUNTIME(cudaEventSynchronize_v3020, AT(0xe1));
    stop();
    RUNTIME(cudaEventDestroy_v3020, AT(0xe1));
    start();
    RUNTIME(cudaEventSynchronize_v3020, AT(0xe1));
}

/* Rank 1 closes rank 0's memory, and records its event again, while it is paused. */
static void sharing(void)
{
    cudaIpcMemHandle_t memory = {"memory"};
    cudaIpcEventHandle_t event = {"event"};
    if (rank == 0) {
        allocate(0x1000);
        RUNTIME(cudaIpcGetMemHandle_v4010, &memory, AT(0x1000));
        RUNTIME(cudaIpcGetEventHandle_v4010, &event, AT(0xe1));
    }
    for (int turn = 0; turn < 4; turn++) {
        MPI_Barrier(WORLD);
        usleep(20000);
        if (rank == 1 && turn == 0) {
            RUNTIME(cudaIpcOpenMemHandle_v4010, &(void *){AT(0x900000)}, memory, 1);
            RUNTIME(cudaIpcOpenEventHandle_v4010, &(cudaEvent_t){AT(0xe2)}, event);
        } else if (rank == 1 && turn == 2) {
            stop();
            DRIVER(cuIpcCloseMemHandle, 0x900000);
        }
        if (rank == 1 && turn % 2 == 0)
            RUNTIME(cudaEventRecord_v3020, AT(0xe2), STREAM);
        if (rank == 0 && turn % 2 == 1)
            RUNTIME(cudaEventSynchronize_v3020, AT(0xe1));
    }
    if (rank == 0)
        RUNTIME(cudaFree_v3020, AT(0x1000));
    usleep(20000);
    MPI_Barrier(WORLD);
}

static atomic_bool done;
static atomic_int window, served;

/* Each thread launches three kernels for each window, and others all the time. */
static void *load(void *unused)
{
    for (int seen = 0; !done; usleep(50)) {
        launch("any", 1);
        if (seen == window)
            continue;
        seen = window;
        launch("inside", 3);
        served++;
    }
    return unused;
}

static void parts(void)
{
    allocate(0x1000);
    command("stop --parts cuda");
    launch("work_only", 2);
    MPI_Pcontrol(1);
    command("stop --parts gpu");
    launch("call_only", 3);
    mock_memcpy(0x1000, 0x2000, 8, STREAM);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, load, NULL) == 0);
    command("stop --detach");
    EXPECT(!mock_is_attached());
    done = true;
    pthread_join(thread, NULL);
}

static void cycles(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        EXPECT(pthread_create(&threads[i], NULL, load, NULL) == 0);
    for (int cycle = 1; cycle <= number; cycle++) {
        MPI_Pcontrol(1);
        window = cycle;
        while (served < 2 * cycle)
            usleep(100);
        detach();
        launch("outside", 5);
    }
    done = true;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void detach_with_graphs(void)
{
    mock_begin_capture(STREAM);
    mock_end_capture();
    ranktrace_detach();
    while (mock_records_kernels()) {
        launch("outside", 1);
        usleep(10000);
    }
    EXPECT(mock_is_attached());
    start();
    launch("inside", 1);
}

static void sampled_launch(char *name)
{
    launch(name, 1);
    mock_add_sample((struct mock_sample){.function = name, .count = 10});
}

static void samplers(void)
{
    sampled_launch("outside");
    EXPECT(!mock_sampler().enabled);
    start();
    sampled_launch("first");
    stop();
    sampled_launch("outside");
    EXPECT(!mock_sampler().enabled);
    start();
    sampled_launch("second");
    detach();
    MPI_Pcontrol(1);
    sampled_launch("third");
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, MPI_THREAD_SINGLE,
                        (struct scenario[]){SCENARIO(windows),
                                            SCENARIO(long_pause),
                                            SCENARIO(objects),
                                            SCENARIO(sharing),
                                            SCENARIO(parts),
                                            SCENARIO(cycles),
                                            SCENARIO(detach_in_launch),
                                            SCENARIO(detach_with_graphs),
                                            SCENARIO(samplers),
                                            {0}});
}
