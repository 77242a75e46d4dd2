/* Generated calls and GPU work whose order matters. test_stories.py says what each must leave. */
#include "../programs/scenario.h"
#include "script.h"

#include <pthread.h>

#define FIRST mock_stream(1, 20)
#define SECOND mock_stream(1, 21)

static void allocate(uintptr_t address, size_t bytes)
{
    RUNTIME(cudaMalloc_v3020, &(void *){AT(address)}, bytes);
}

static void on_another_thread(void *(*run)(void *))
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, run, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void reset_device(void)
{
    struct mock_call call = mock_enter(MOCK_ID(RUNTIME, cudaDeviceReset_v3020), NULL, NULL);
    mock_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, mock_context(1), NULL, 0, 0);
    mock_exit(call, 0);
    mock_use_context(3);
}

static void *allocate_again(void *unused)
{
    allocate(0x1000, 200);
    return unused;
}

static void memory(void)
{
    allocate(0x1000, 100);
    allocate(0x2000, 50);
    mock_memcpy(0x1000 + 99, 0x2000 + 50, 1, FIRST);
    struct mock_call slow_free = ENTER(RUNTIME, cudaFree_v3020, AT(0x1000));
    on_another_thread(allocate_again);
    mock_exit(slow_free, 0);
    mock_memcpy(0x1000 + 150, 0x2000, 1, FIRST);
    RUNTIME(cudaFree_v3020, NULL);
    RUNTIME(cudaFree_v3020, AT(0x9000));
    mock_exit(ENTER(RUNTIME, cudaFree_v3020, AT(0x2000)), cudaErrorInvalidValue);
    mock_exit(ENTER(RUNTIME, cudaMalloc_v3020, AT(8), (size_t)1 << 60), cudaErrorMemoryAllocation);
    allocate(0, 0);
    RUNTIME(cudaMallocAsync_v11020, &(void *){AT(0x3000)}, 30, FIRST);
    reset_device();
    allocate(0x1000, 300);
}

static void *use_and_free(void *unused)
{
    allocate(0x1000, 0x200);
    RUNTIME(cudaFree_v3020, AT(0x1000));
    allocate(0x0f00, 0x300);
    return unused;
}

static void overtaken_free(void)
{
    allocate(0x1000, 0x100);
    struct mock_call slow_free = ENTER(RUNTIME, cudaFree_v3020, AT(0x1000));
    on_another_thread(use_and_free);
    mock_exit(slow_free, 0);
}

static void virtual_memory(void)
{
    CUmemGenericAllocationHandle handle = 0x77;
    DRIVER(cuMemCreate, &handle, 64, &(CUmemAllocationProp){0}, 0);
    for (CUdeviceptr address = 0x1000; address < 0x1100; address += 64)
        DRIVER(cuMemMap, address, 64, 0, handle, 0);
    DRIVER(cuMemRetainAllocationHandle, &handle, AT(0x1000));
    DRIVER(cuMemRelease, handle);
    DRIVER(cuMemUnmap, 0x1000, 192);
    DRIVER(cuMemRelease, handle);
}

static void *record_again(void *unused)
{
    RUNTIME(cudaEventRecord_v3020, AT(0xe1), SECOND);
    return unused;
}

static void events(void)
{
    RUNTIME(cudaEventCreate_v3020, &(cudaEvent_t){AT(0xe1)});
    RUNTIME(cudaStreamWaitEvent_v3020, SECOND, AT(0xe1), 0);
    RUNTIME(cudaEventRecord_v3020, AT(0xe1), FIRST);
    DRIVER(cuEventRecord, AT(0xe2), FIRST);
    DRIVER(cuStreamWaitEvent, SECOND, AT(0xe1), 0);
    struct mock_call long_wait = ENTER(RUNTIME, cudaEventSynchronize_v3020, AT(0xe1));
    on_another_thread(record_again);
    mock_exit(long_wait, 0);
    DRIVER(cuEventSynchronize, AT(0xe1));
    RUNTIME(cudaEventDestroy_v3020, AT(0xe1));
    DRIVER(cuEventCreate, &(CUevent){AT(0xe1)}, 0);
    RUNTIME(cudaEventSynchronize_v3020, AT(0xe1));
    RUNTIME(cudaStreamSynchronize_ptsz_v7000, NULL);
    DRIVER(cuStreamWaitValue32_v2, FIRST, 0x1000, 1, 0);
    mock_exit(mock_enter(MOCK_ID(RUNTIME, cudaDeviceSynchronize_v3020), NULL, NULL), 0);
    mock_exit(ENTER(RUNTIME, cudaStreamSynchronize_v3020, FIRST), cudaErrorIllegalAddress);
}

static void streams(void)
{
    struct mock_call call = ENTER(DRIVER, cuDevicePrimaryCtxRetain, NULL, 1);
    mock_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, mock_context(2), NULL, 0, 0);
    mock_exit(call, 0);
    RUNTIME(cudaStreamCreateWithPriority_v5050, &(cudaStream_t){FIRST}, 1, -2);
    DRIVER(cuStreamCreate, &(CUstream){SECOND}, 0);
    mock_launch("legacy", NULL);
    mock_launch("per_thread", CU_STREAM_PER_THREAD);
    mock_memcpy(0x1000, 0x2000, 8, mock_stream(2, 30));
    call = ENTER(RUNTIME, cudaStreamDestroy_v5050, FIRST);
    mock_resource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, mock_context(1), FIRST, 0, 0);
    mock_exit(call, 0);
    reset_device();
    mock_launch("after", NULL);
}

static void graphs(void)
{
    mock_begin_capture(FIRST);
    mock_launch("_Z5firstv", FIRST);
    mock_launch("_Z6besidev", SECOND);
    mock_memcpy(0x1000, 0x2000, 8, FIRST);
    RUNTIME(cudaEventRecord_v3020, AT(0xe1), FIRST);
    mock_launch("_Z4lastv", FIRST);
    struct mock_graph graph = mock_end_capture();
    mock_launch_graph(&graph, SECOND);
    mock_launch_graph(&graph, FIRST);
}

static void activities(void)
{
    int64_t now = (int64_t)mock_now();
    mock_launch("kernel", FIRST);
    CUpti_ActivityMemcpyPtoP4 peer = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                                      .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                      .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED,
                                      .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_ARRAY,
                                      .start = now,
                                      .end = now + 1,
                                      .contextId = 1,
                                      .dstDeviceId = 1};
    mock_activity(&peer, sizeof peer);
    for (uint32_t kind = 4; kind >= 1; kind--) {
        CUpti_ActivityUnifiedMemoryCounter2 counter = {CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                                                       kind,
                                                       4096,
                                                       now + INT64_C(100) * kind,
                                                       kind == 3 ? 0 : now + 1000,
                                                       0x8000,
                                                       .srcId = 0,
                                                       .dstId = 1,
                                                       .flags = 2};
        mock_activity(&counter, sizeof counter);
    }
    CUpti_ActivityOverhead overhead = {CUPTI_ACTIVITY_KIND_OVERHEAD,
                                       CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION, .start = now,
                                       .end = now + 1000};
    mock_activity(&overhead, sizeof overhead);
}

static void choices(void)
{
    static _Alignas(2) char buffers[2];
    allocate(0x1000, 100);
    struct mock_call call = ENTER(RUNTIME, cudaGetDevice_v3020, NULL);
    DRIVER(cuCtxGetDevice, NULL);
    mock_exit(call, 0);
    mock_exit(ENTER(RUNTIME, cudaGetErrorString_v3020, 0), 0x5eed);
    RUNTIME(cudaEventRecord_v3020, AT(0xe1), FIRST);
    DRIVER(cuEventRecord, AT(0xe1), FIRST);
    mock_launch("kernel", FIRST);
    RUNTIME(cudaEventSynchronize_v3020, AT(0xe1));
    call = ENTER(RUNTIME, cudaFree_v3020, AT(0x1000));
    DRIVER(cuMemFree_v2, 0x1000);
    mock_exit(call, 0);
    MPI_Sendrecv(buffers, 1, MPI_BYTE, 0, 0, buffers + 1, 1, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
}

static void flood(void)
{
    for (int i = 0; i < 1000; i++)
        mock_launch("kernel", FIRST);
}

/* Only the first two of these would a GPU have to do. */
static void unreported(void)
{
    allocate(0x1000, 100);
    RUNTIME(cudaMallocManaged_v6000, &(void *){AT(0x2000)}, 100, 1);
    RUNTIME(cudaMemcpy_v3020, AT(0x1000), AT(0x9000), 8, cudaMemcpyDefault);
    RUNTIME(cudaMemset_v3020, AT(0x1000), 0, 8);
    RUNTIME(cudaMemcpy_v3020, AT(0x8000), AT(0x9000), 8, cudaMemcpyDefault);
    RUNTIME(cudaMemcpy_v3020, AT(0x1000), AT(0x2000), 8, cudaMemcpyDefault);
    RUNTIME(cudaMemcpy_v3020, AT(0x1000), AT(0x1000), 8, cudaMemcpyDefault);
    RUNTIME(cudaMemcpy_v3020, AT(0x1000), AT(0x9000), 0, cudaMemcpyDefault);
    RUNTIME(cudaMemset_v3020, AT(0x2000), 0, 8);
    mock_memcpy(0x1000, 0x1010, 8, FIRST);
}

static void future(void)
{
    mock_exit(mock_enter(CUPTI_CB_DOMAIN_RUNTIME_API, MOCK_FUTURE_ID, AT(8), NULL), 0);
}

static void both_gpus(void)
{
    mock_launch("on_0", NULL);
    mock_use_context(2);
    mock_launch("on_1", NULL);
}

static void sharing(void)
{
    cudaIpcMemHandle_t handle = {"memory"};
    cudaIpcEventHandle_t event = {"event"};
    allocate(0x1000, MOCK_SHARED_BYTES);
    RUNTIME(cudaIpcGetMemHandle_v4010, &handle, AT(0x1010));
    RUNTIME(cudaIpcGetEventHandle_v4010, &event, AT(0xe1));
    RUNTIME(cudaIpcOpenEventHandle_v4010, &(cudaEvent_t){AT(0xe2)}, event);
    for (int i = 0; i < 2; i++)
        RUNTIME(cudaIpcOpenMemHandle_v4010, &(void *){AT(0x900000)}, handle, 1);
    for (int i = 0; i < 2; i++)
        DRIVER(cuIpcCloseMemHandle, 0x900000);
    RUNTIME(cudaEventDestroy_v3020, AT(0xe2));
    RUNTIME(cudaIpcCloseMemHandle_v4010, AT(0x800000));
}

/* Seeded launches that differ from earlier ones in one argument or in none. Each prints its row. */
static void repeats(void)
{
    static const char *const names[] = {"one", "other"};
    unsigned seed = 1;
    unsigned given[11] = {0};
    bool capturing = false;
    for (int i = 0; i < 3000; i++) {
        if (i % 500 == 400 || i % 500 == 420) {
            capturing = !capturing;
            capturing ? mock_begin_capture(FIRST) : (void)mock_end_capture();
        }
        given[rand_r(&seed) % 11] = rand_r(&seed) % 4 == 0;
        const char *name = names[given[0]];
        dim3 grid = {1 + given[1], 1 + given[2], 1 + given[3]};
        dim3 block = {1 + given[4], 1 + given[5], 1 + given[6]};
        unsigned shared = given[7];
        CUstream stream = given[8] ? SECOND : FIRST;
        cudaLaunchKernel_v7000_params runtime = {name, grid, block, NULL, shared, stream};
        cuLaunchKernel_params driver = {(CUfunction)name, grid.x, grid.y, grid.z, block.x, block.y,
                                        block.z,          shared, stream, NULL,   NULL};
        struct mock_call call =
            given[9] ? mock_enter(MOCK_ID(DRIVER, cuLaunchKernel), &driver, name)
                     : mock_enter(MOCK_ID(RUNTIME, cudaLaunchKernel_v7000), &runtime, name);
        bool fails = given[10];
        if (!fails)
            mock_kernel(name, stream);
        mock_exit(call, fails);
        printf("%s %u %u %u %u %u %u %u %d %d\n", name, grid.x, grid.y, grid.z, block.x, block.y,
               block.z, shared, fails ? -1 : (int)mock_stream_id(stream),
               !fails && capturing && stream == FIRST);
    }
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, MPI_THREAD_SINGLE,
                        (struct scenario[]){SCENARIO(memory),
                                            SCENARIO(overtaken_free),
                                            SCENARIO(virtual_memory),
                                            SCENARIO(events),
                                            SCENARIO(streams),
                                            SCENARIO(graphs),
                                            SCENARIO(activities),
                                            SCENARIO(choices),
                                            SCENARIO(flood),
                                            SCENARIO(unreported),
                                            SCENARIO(future),
                                            SCENARIO(both_gpus),
                                            SCENARIO(sharing),
                                            SCENARIO(repeats),
                                            {0}});
}
