/* Uses every kind of CUDA call that ranktrace records, and writes down what it did:
 *
 *     everything LOG [STEP...]      writes LOG.RANK.jsonl (everything.cuh)
 *
 * A call that fails is reported, and the program goes on. */
#include "everything.cuh"

#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>

#include <cstdio>
#include <cstring>

template <int N> __global__ void tiled(float *data)
{
    __shared__ float tile[N];
    tile[threadIdx.x % N] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[(threadIdx.x + 1) % N];
}

extern "C" __global__ void plain(float *)
{
}

extern "C" __global__ void together(float *)
{
    __syncthreads();
}

/* Every value is needed until the end, so registers limit its occupancy. */
extern "C" __global__ void hungry(float *data)
{
    constexpr int COUNT = 72;
    float values[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values[i] = ((volatile float *)data)[i * 128 + threadIdx.x];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        ((volatile float *)data)[i * 128 + threadIdx.x] = values[COUNT - 1 - i];
}

extern "C" __global__ void touch(float *data)
{
    data[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

static const Kernel TILED = {(const void *)tiled<64>, "void tiled<64>(float*)"};
static const Kernel PLAIN = {(const void *)plain, "plain"};
static const Kernel TOGETHER = {(const void *)together, "together"};
static const Kernel HUNGRY = {(const void *)hungry, "hungry"};
static const Kernel TOUCH = {(const void *)touch, "touch"};

static void on_host(void *)
{
}

static Call host_function(Call call, const Stream &stream)
{
    return call.gives(
        "cuda/launches",
        {{"kind", "host_function"}, {"name", ""}, {"stream", stream.row}, {"captured", 0}});
}

static Call launch(Bench &b, const Stream &stream, Kernel kernel, Shape shape)
{
    void *arguments[] = {&b.device.address};
    Call call = RUNTIME(cudaLaunchKernel, kernel.function, shape.grid, shape.block, arguments,
                        shape.shared, stream.handle);
    return launched(b, call, stream, kernel, shape);
}

static void wait_for_device(const Bench &b)
{
    RUNTIME(cudaDeviceSynchronize)
        .gives("cuda/waits", {{"kind", "context"},
                              {"context", {{"rank", b.rank}, {"destroyed", -1}}},
                              {"stream", -1},
                              {"event", -1}});
}

static void launches(Bench &b)
{
    float *data = (float *)b.device.address;
    void *arguments[] = {&data};
    cudaStream_t stream = b.stream.handle;
    launched(b, CHEVRONS(plain<<<3, 5>>>(data)), b.legacy, PLAIN, {3, 5});
    Shape shape = {{5, 3, 2}, {32, 2, 4}, 1024};
    launched(b, CHEVRONS(tiled<64><<<shape.grid, shape.block, shape.shared, stream>>>(data)),
             b.stream, TILED, shape);
    launched(b,
             RUNTIME(cudaLaunchCooperativeKernel, TOGETHER.function, dim3(4), dim3(64), arguments,
                     0, stream),
             b.stream, TOGETHER, {4, 64}, "cooperative_kernel");

    cudaLaunchAttribute attribute = {};
    cudaLaunchConfig_t config = {dim3(6, 2), dim3(96), 512, stream, &attribute, 0};
    launched(b, RUNTIME(cudaLaunchKernelExC, &config, PLAIN.function, arguments), b.stream, PLAIN,
             {{6, 2}, 96, 512});
    config.numAttrs = 1;
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
    launched(b, RUNTIME(cudaLaunchKernelExC, &config, TOGETHER.function, arguments), b.stream,
             TOGETHER, {{6, 2}, 96, 512}, "cooperative_kernel");
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {2, 1, 1};
    if (b.gpu.major >= 9)
        launched(b, RUNTIME(cudaLaunchKernelExC, &config, PLAIN.function, arguments), b.stream,
                 PLAIN, {{6, 2}, 96, 512, 2});
    host_function(RUNTIME(cudaLaunchHostFunc, stream, on_host, nullptr), b.stream);
    wait_for_device(b);
}

static void driver_launches(Bench &b)
{
    void *arguments[] = {&b.device.address};
    void **no_extra = nullptr;
    CUstream stream = b.stream.handle;
    CUfunction function = nullptr;
    CUfunction cooperating = nullptr;
    if (!RUNTIME(cudaGetFuncBySymbol, &function, TILED.function) ||
        !RUNTIME(cudaGetFuncBySymbol, &cooperating, TOGETHER.function))
        return;
    launched(b,
             DRIVER(cuLaunchKernel, function, 9, 2, 1, 16, 4, 1, 256, stream, arguments, no_extra),
             b.stream, TILED, {{9, 2}, {16, 4}, 256});
    launched(
        b, DRIVER(cuLaunchCooperativeKernel, cooperating, 7, 1, 1, 32, 1, 1, 0, stream, arguments),
        b.stream, TOGETHER, {7, 32}, "cooperative_kernel");
    CUlaunchAttribute attribute = {};
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attribute.value.clusterDim = {4, 1, 1};
    unsigned clusters = b.gpu.major >= 9;
    CUlaunchConfig config = {8, 1, 1, 64, 1, 1, 0, stream, &attribute, clusters};
    launched(b, DRIVER(cuLaunchKernelEx, &config, function, arguments, no_extra), b.stream, TILED,
             {8, 64, 0, 4 * clusters});
    host_function(DRIVER(cuLaunchHostFunc, stream, on_host, nullptr), b.stream);
    DRIVER(cuStreamSynchronize, stream)
        .gives("cuda/waits", {{"kind", "stream"}, {"stream", b.stream.row}});
}

/* Limited in turn by blocks, warps, shared memory and registers. */
static void occupancy(Bench &b)
{
    launch(b, b.stream, PLAIN, {2, 32});
    launch(b, b.stream, PLAIN, {2, 200});
    launch(b, b.stream, PLAIN, {2, 768});
    launch(b, b.stream, TILED, {2, 64, 20000});
    if (RUNTIME(cudaFuncSetAttribute, TOUCH.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                60000))
        launch(b, b.stream, TOUCH, {2, 64, 60000});
    launch(b, b.stream, HUNGRY, {2, 96});
    launch(b, b.stream, HUNGRY, {2, 128});
    wait_for(b.stream);
}

static void failures(Bench &b)
{
    void *never = nullptr;
    void *arguments[] = {&never};
    logged("cudaMalloc", cudaMalloc(&never, (size_t)1 << 50), true)
        .gives("cuda/allocations", {{"kind", "device"},
                                    {"address", 0},
                                    {"bytes", (size_t)1 << 50},
                                    {"state", "failed"},
                                    {"freed", -1}});
    logged("cudaLaunchKernel",
           cudaLaunchKernel(PLAIN.function, dim3(1), dim3(4096), arguments, 0, b.stream.handle),
           true)
        .gives("cuda/launches", {{"block_x", 4096}, {"stream", -1}});
    logged("cuMemFree", call_driver(ENTRY(cuMemFree), 1234), true)
        .gives("cuda/frees", {{"address", 1234}, {"bytes", 0}, {"allocation", -1}});
}

static void events(Bench &b)
{
    Stream other = new_stream();
    cudaEvent_t event = nullptr;
    cudaEvent_t unused = nullptr;
    RUNTIME(cudaEventCreate, &event);
    RUNTIME(cudaEventCreateWithFlags, &unused, cudaEventDisableTiming);
    recorded(RUNTIME(cudaEventRecord, event, b.legacy.handle), b.legacy);
    launch(b, b.stream, PLAIN, {11, 32});
    Call record = recorded(RUNTIME(cudaEventRecord, event, b.stream.handle), b.stream);
    waited_for_record(RUNTIME(cudaStreamWaitEvent, other.handle, event, 0), "stream_for_event",
                      b.rank, record)
        .gives("cuda/waits", {{"stream", other.row}});
    launch(b, other, PLAIN, {12, 32});
    record = recorded(RUNTIME(cudaEventRecordWithFlags, event, other.handle, 0), other);
    waited_for_record(RUNTIME(cudaEventSynchronize, event), "event", b.rank, record);

    record = recorded(DRIVER(cuEventRecord, event, b.stream.handle), b.stream);
    waited_for_record(DRIVER(cuStreamWaitEvent, other.handle, event, 0), "stream_for_event", b.rank,
                      record)
        .gives("cuda/waits", {{"stream", other.row}});
    waited_for_record(DRIVER(cuEventSynchronize, event), "event", b.rank, record);
    Json no_record = {{"kind", "event"}, {"record", -1}, {"recorded_by", -1}};
    RUNTIME(cudaEventSynchronize, unused).gives("cuda/waits", no_record);

    /* The new event is likely to get the old one's address, and must not get its record. */
    RUNTIME(cudaEventDestroy, event);
    RUNTIME(cudaEventCreate, &event);
    RUNTIME(cudaEventSynchronize, event).gives("cuda/waits", no_record);

    filled(RUNTIME(cudaMemsetAsync, b.device.address, 0, 4096, other.handle), other, b.device, 4096,
           0);
    DRIVER(cuStreamWaitValue32, other.handle, b.device.number(), 0, CU_STREAM_WAIT_VALUE_EQ)
        .gives("cuda/waits", {{"kind", "stream_for_value"}, {"stream", other.row}});
    wait_for_device(b);
}

static void streams(Bench &b)
{
    int least = 0;
    int greatest = 0;
    RUNTIME(cudaDeviceGetStreamPriorityRange, &least, &greatest);
    for (unsigned i = 0; i < 4; i++) {
        cudaStream_t handle = nullptr;
        Call made = i == 0   ? RUNTIME(cudaStreamCreate, &handle)
                    : i == 1 ? RUNTIME(cudaStreamCreateWithPriority, &handle, 1, greatest)
                    : i == 2 ? DRIVER(cuStreamCreate, &handle, 0)
                             : DRIVER(cuStreamCreateWithPriority, &handle, 1, greatest);
        if (!made)
            continue;
        Stream stream = {handle, {{"created", made.reference()}}};
        launch(b, stream, PLAIN, {20 + i, 32});
        wait_for(stream);
        Call ended = i < 2 ? RUNTIME(cudaStreamDestroy, handle) : DRIVER(cuStreamDestroy, handle);
        made.gives("gpu/streams", {{"flags", i % 2},
                                   {"priority", i % 2 ? greatest : 0},
                                   {"role", ""},
                                   {"name", ""},
                                   {"destroyed", ended.reference()}});
    }
}

/* The context takes its stream and its memory with it. */
static void contexts(Bench &)
{
    CUcontext context = nullptr;
#if CUDA_VERSION >= 13000
    Call made = DRIVER(cuCtxCreate, &context, nullptr, 0, 0);
#else
    Call made = DRIVER(cuCtxCreate, &context, 0, 0);
#endif
    if (!made)
        return;
    CUstream handle = nullptr;
    CUdeviceptr address = 0;
    Call stream_made = DRIVER(cuStreamCreate, &handle, CU_STREAM_NON_BLOCKING);
    Stream stream = {handle, {{"created", stream_made.reference()}}};
    Call allocation = DRIVER(cuMemAlloc, &address, MIB);
    Memory memory = allocated(allocation, "device", (void *)address, MIB);
    filled(DRIVER(cuMemsetD8Async, address, 9, 9000, handle), stream, memory, 9000, 9);
    DRIVER(cuCtxSynchronize)
        .gives("cuda/waits", {{"kind", "context"}, {"context", {{"created", made.reference()}}}});
    Json ended = DRIVER(cuCtxDestroy, context).reference();
    made.gives("gpu/contexts", {{"destroyed", ended}});
    stream_made.gives("gpu/streams", {{"flags", 1}, {"destroyed", ended}});
    allocation.gives("cuda/allocations", {{"state", "freed"}, {"freed", ended}});
}

static Json node_row(Call origin, Kernel kernel, unsigned grid)
{
    return {{"origin", origin.reference()}, {"name", kernel.name}, {"grid_x", grid}};
}

/* CUDA turns the small copies and fills of a graph into kernels, so these are large. */
static void captured_graph(Bench &b)
{
    float *data = (float *)b.device.address;
    cudaStream_t stream = b.stream.handle;
    Json captured = {{"captured", 1}};
    if (!RUNTIME(cudaStreamBeginCapture, stream, cudaStreamCaptureModeGlobal))
        return;
    Call fill = fill_asked(RUNTIME(cudaMemsetAsync, data, 3, 3 * MIB, stream), b.stream, b.device,
                           3 * MIB, 3)
                    .gives("cuda/memsets", captured);
    Call first =
        launch_asked(CHEVRONS(plain<<<31, 32, 0, stream>>>(data)), b.stream, PLAIN, {31, 32})
            .gives("cuda/launches", captured);
    Call copy = copy_asked(RUNTIME(cudaMemcpyAsync, data, b.pinned.address, 2 * MIB,
                                   cudaMemcpyHostToDevice, stream),
                           b.stream, "host_to_device", b.device, b.pinned, 2 * MIB)
                    .gives("cuda/copies", captured);
    Call second =
        launch_asked(CHEVRONS(tiled<64><<<32, 64, 0, stream>>>(data)), b.stream, TILED, {32, 64})
            .gives("cuda/launches", captured);
    host_function(RUNTIME(cudaLaunchHostFunc, stream, on_host, nullptr), b.stream)
        .gives("cuda/launches", captured);
    cudaGraphExec_t graph = end_capture(b.stream);
    for (int i = 0; i < 2; i++) {
        Call run = i ? DRIVER(cuGraphLaunch, graph, stream) : launch_graph(graph, b.stream);
        run.gives("cuda/launches", {{"kind", "graph"}, {"stream", b.stream.row}})
            .gives("gpu/kernels", node_row(first, PLAIN, 31), 0)
            .gives("gpu/kernels", node_row(second, TILED, 32), 1)
            .gives("gpu/memsets", {{"origin", fill.reference()}, {"bytes", 3 * MIB}})
            .gives("gpu/copies", {{"origin", copy.reference()}, {"bytes", 2 * MIB}});
    }
    wait_for(b.stream);
    RUNTIME(cudaGraphExecDestroy, graph);
}

static void graph_memory(Bench &b)
{
    cudaStream_t stream = b.stream.handle;
    void *memory = nullptr;
    if (!RUNTIME(cudaStreamBeginCapture, stream, cudaStreamCaptureModeGlobal))
        return;
    RUNTIME(cudaMallocAsync, &memory, 5000, stream)
        .gives("cuda/allocations",
               {{"kind", "pool"}, {"bytes", 5000}, {"captured", 1}, {"state", "captured"}});
    Call use = launch_asked(CHEVRONS(plain<<<33, 32, 0, stream>>>((float *)memory)), b.stream,
                            PLAIN, {33, 32})
                   .gives("cuda/launches", {{"captured", 1}});
    RUNTIME(cudaFreeAsync, memory, stream)
        .gives("cuda/frees", {{"address", memory}, {"captured", 1}});
    cudaGraphExec_t graph = end_capture(b.stream);
    launch_graph(graph, b.stream).gives("gpu/kernels", node_row(use, PLAIN, 33));
    wait_for(b.stream);
    RUNTIME(cudaGraphExecDestroy, graph);
}

/* One chain of nodes, the last of which is a graph itself. */
static void built_graph(Bench &b)
{
    void *arguments[] = {&b.device.address};
    cudaGraph_t graph = nullptr;
    cudaGraph_t child = nullptr;
    cudaGraphNode_t nodes[6] = {};
    if (!RUNTIME(cudaGraphCreate, &graph, 0) || !RUNTIME(cudaGraphCreate, &child, 0))
        return;
    cudaKernelNodeParams kernel = {
        (void *)PLAIN.function, dim3(41), dim3(32), 0, arguments, nullptr};
    cudaMemsetParams memset = {b.device.address, 0, 5, 1, MIB + 4096, 1};
    cudaHostNodeParams host = {on_host, nullptr};
    Call first = RUNTIME(cudaGraphAddKernelNode, &nodes[0], graph, nullptr, 0, &kernel);
    Call fill = RUNTIME(cudaGraphAddMemsetNode, &nodes[1], graph, &nodes[0], 1, &memset);
    Call copy = RUNTIME(cudaGraphAddMemcpyNode1D, &nodes[2], graph, &nodes[1], 1, b.pinned.address,
                        b.device.address, 3 * MIB, cudaMemcpyDeviceToHost);
    RUNTIME(cudaGraphAddHostNode, &nodes[3], graph, &nodes[2], 1, &host);
    kernel.gridDim = dim3(42);
    RUNTIME(cudaGraphAddKernelNode, &nodes[4], child, nullptr, 0, &kernel);
    RUNTIME(cudaGraphAddChildGraphNode, &nodes[5], graph, &nodes[3], 1, child);
    cudaGraphExec_t runnable = nullptr;
    RUNTIME(cudaGraphInstantiate, &runnable, graph, 0);
    launch_graph(runnable, b.stream)
        .gives("gpu/kernels", node_row(first, PLAIN, 41), 0)
        .gives("gpu/kernels", {{"grid_x", 42}}, 1)
        .gives("gpu/memsets", {{"origin", fill.reference()}, {"bytes", MIB + 4096}})
        .gives("gpu/copies", {{"origin", copy.reference()}, {"bytes", 3 * MIB}});
    wait_for(b.stream);
    RUNTIME(cudaGraphExecDestroy, runnable);
    RUNTIME(cudaGraphDestroy, graph);
    RUNTIME(cudaGraphDestroy, child);
}

/* The pages go to the GPU by faults, come back by faults, and go again by a prefetch. */
static void managed(Bench &b)
{
    constexpr size_t BYTES = 2 * MIB;
    void *address = nullptr;
    Call made = RUNTIME(cudaMallocManaged, &address, BYTES, cudaMemAttachGlobal);
    if (!made)
        return;
    Memory memory = allocated(made, "managed", address, BYTES, cudaMemAttachGlobal);
    memset(address, 0, BYTES);
    Shape shape = {BYTES / sizeof(float) / 256, 256};
    launched(b, CHEVRONS(touch<<<shape.grid, shape.block, 0, b.stream.handle>>>((float *)address)),
             b.stream, TOUCH, shape);
    wait_for(b.stream);
    for (size_t at = 0; at < BYTES; at += 4096)
        ((volatile char *)address)[at] = 1;
#if CUDART_VERSION >= 13000
    cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    Call prefetch = RUNTIME(cudaMemPrefetchAsync, address, BYTES, gpu, 0, b.stream.handle);
#else
    Call prefetch = RUNTIME(cudaMemPrefetchAsync, address, BYTES, 0, b.stream.handle);
#endif
    copy_asked(prefetch, b.stream, "prefetch", memory, memory, BYTES);
    wait_for(b.stream);
    freed(RUNTIME(cudaFree, address), memory);
}

/* Each step is a pushed range already. */
static void annotations(Bench &b)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("everything");
    nvtxEventAttributes_t attributes = {};
    attributes.version = NVTX_VERSION;
    attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    attributes.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    attributes.payloadType = NVTX_PAYLOAD_TYPE_INT64;
    attributes.payload.llValue = 42;
    nvtxRangeId_t registered = nvtxDomainRangeStartEx(domain, &attributes);
    nvtxRangeId_t wide = nvtxRangeStartW(L"wide");
    nvtxMarkA("mark");
    Stream stream = new_stream();
    nvtxNameCudaStreamA(stream.handle, "named stream");
    launch(b, stream, PLAIN, {51, 32})
        .gives("gpu/kernels", {{"stream", {{"name", "named stream"}}}});
    nvtxDomainRangeEnd(domain, registered);
    nvtxRangeEnd(wide);
    wait_for(stream);
}

static Memory held(Call call, const char *kind, void *const *address)
{
    call.gives("cuda/allocations", {{"state", "still held"}, {"freed", -1}});
    return allocated(call, kind, *address, 4 * MIB);
}

static Bench set_up(int rank, int ranks)
{
    static char pageable[4 * MIB];
    cudaDeviceProp gpu = {};
    void *device = nullptr;
    void *pinned = nullptr;
    RUNTIME(cudaSetDevice, 0);
    RUNTIME(cudaGetDeviceProperties, &gpu, 0);
    return {rank,
            ranks,
            gpu,
            {nullptr, {{"role", "legacy"}}},
            new_stream(),
            held(RUNTIME(cudaMalloc, &device, 4 * MIB), "device", &device),
            held(RUNTIME(cudaMallocHost, &pinned, 4 * MIB), "pinned", &pinned),
            {pageable, -1, "pageable"}};
}

struct Step {
    const char *name;
    void (*run)(Bench &);
    bool by_default;
};

#define STEP(name)                                                                                 \
    Step                                                                                           \
    {                                                                                              \
#name, name, true                                                                          \
    }
static const Step STEPS[] = {
    STEP(launches),
    STEP(driver_launches),
    STEP(occupancy),
    STEP(failures),
    STEP(allocations),
    STEP(driver_allocations),
    STEP(virtual_memory),
    STEP(copies),
    STEP(shaped_copies),
    STEP(driver_copies),
    STEP(batch_copies),
    STEP(memsets),
    STEP(events),
    STEP(streams),
    STEP(per_thread),
    STEP(captured_graph),
    STEP(graph_memory),
    STEP(built_graph),
    STEP(managed),
    STEP(annotations),
    STEP(contexts),
    STEP(ipc),
    STEP(ipc_held),
    STEP(ipc_twice),
    /* Freeing what is imported is an error, so it is done only on request. */
    Step{"ipc_freed_early", ipc_freed_early, false},
};

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: everything LOG [STEP...]\n");
        return 2;
    }
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    open_log(argv[1] + ("." + std::to_string(rank)) + ".jsonl");
    Bench bench = set_up(rank, ranks);
    for (const Step &step : STEPS) {
        bool chosen = argc == 2 && step.by_default;
        for (int i = 2; i < argc; i++)
            chosen |= strcmp(argv[i], step.name) == 0;
        if (!chosen || (ranks == 1 && strncmp(step.name, "ipc", 3) == 0))
            continue;
        log_step(step.name);
        nvtxRangePushA(step.name);
        step.run(bench);
        nvtxRangePop();
    }
    MPI_Finalize();
}
