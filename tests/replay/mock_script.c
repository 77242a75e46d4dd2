/* The calls, contexts, streams, work and graphs that a script generates. */
#include "script.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { STREAM_BITS = 16 };

static _Thread_local struct {
    uint32_t context, depth, correlation;
} thread;

static struct {
    atomic_uint correlations, graphs;
    _Atomic(CUstream) capturing;
    struct mock_graph captured;
} mock;

void mock_finalize_script(void)
{
    if (mock.capturing)
        abort();
    mock.correlations = 0;
    mock.graphs = 0;
}

CUcontext mock_context(uint32_t id)
{
    return (CUcontext)(uintptr_t)id;
}

CUcontext mock_current_context(void)
{
    return mock_context(thread.context ? thread.context : 1);
}

void mock_use_context(uint32_t id)
{
    thread.context = id;
}

uint32_t mock_device_of(CUcontext context)
{
    return context == mock_context(2);
}

CUstream mock_stream(uint32_t context, uint32_t id)
{
    return (CUstream)((uintptr_t)context << STREAM_BITS | id);
}

uint32_t mock_stream_id(CUstream stream)
{
    if (!stream || stream == CU_STREAM_LEGACY)
        return MOCK_LEGACY_STREAM;
    return stream == CU_STREAM_PER_THREAD ? MOCK_THREAD_STREAM
                                          : (uintptr_t)stream % (1 << STREAM_BITS);
}

CUcontext mock_context_of(CUstream stream)
{
    uint32_t id = (uint32_t)((uintptr_t)stream >> STREAM_BITS);
    return id ? mock_context(id) : mock_current_context();
}

struct mock_call mock_enter(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *parameters, const char *symbol)
{
    if (thread.depth++ == 0)
        thread.correlation = mock_is_attached() ? ++mock.correlations : 0;
    struct mock_call call = {domain,
                             id,
                             {.callbackSite = CUPTI_API_ENTER,
                              .functionName = "",
                              .functionParams = parameters,
                              .symbolName = symbol,
                              .context = mock_current_context(),
                              .contextUid = (uint32_t)(uintptr_t)mock_current_context(),
                              .correlationId = thread.correlation}};
    mock_callback(domain, id, &call.data);
    return call;
}

void mock_exit(struct mock_call call, int result)
{
    call.data.callbackSite = CUPTI_API_EXIT;
    call.data.functionReturnValue = &result;
    mock_callback(call.domain, call.id, &call.data);
    thread.depth--;
}

void mock_resource(CUpti_CallbackId id, CUcontext context, CUstream stream, uint64_t node,
                   uint64_t original)
{
    CUpti_GraphData graph = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};
    mock_callback(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){context, {stream}, &graph});
}

static void run(struct mock_node node, CUstream stream)
{
    CUcontext context = mock_context_of(stream);
    uint64_t queued = mock_now();
    uint64_t submitted = mock_now();
    uint64_t start = mock_now();
#define WORK                                                                                       \
    .start = start, .end = mock_now(), .deviceId = mock_device_of(context),                        \
    .contextId = (uint32_t)(uintptr_t)context, .streamId = mock_stream_id(stream),                 \
    .correlationId = thread.correlation, .graphNodeId = node.id,                                   \
    .graphId = (uint32_t)(node.id >> 32)
    CUpti_ActivityKernel9 kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    WORK,
                                    .name = node.name,
                                    .gridX = 1,
                                    .gridY = 1,
                                    .gridZ = 1,
                                    .blockX = 256,
                                    .blockY = 1,
                                    .blockZ = 1,
                                    .registersPerThread = 64,
                                    .queued = queued,
                                    .submitted = submitted};
    CUpti_ActivityMemcpy5 copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                  WORK,
                                  .copyKind = node.kind,
                                  .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                  .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                  .bytes = node.bytes};
#undef WORK
    if (node.name && mock_count_kernel(node.name))
        kernel.start = kernel.end = 0;
    if (node.name)
        mock_activity(&kernel, sizeof kernel);
    else
        mock_activity(&copy, sizeof copy);
}

static void enqueue(struct mock_node node, CUstream stream)
{
    if (!mock_is_capturing(stream)) {
        run(node, stream);
        return;
    }
    if (mock.captured.count == MOCK_MAX_NODES)
        abort();
    node.id = (uint64_t)mock.captured.id << 32 | mock.captured.count;
    mock.captured.nodes[mock.captured.count++] = node;
    mock_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, mock_current_context(), NULL, node.id, 0);
}

void mock_kernel(const char *name, CUstream stream)
{
    enqueue((struct mock_node){.name = name}, stream);
}

void mock_copy(CUpti_ActivityMemcpyKind kind, uint64_t bytes, CUstream stream)
{
    enqueue((struct mock_node){.kind = kind, .bytes = bytes}, stream);
}

void mock_launch(const char *name, CUstream stream)
{
    cudaLaunchKernel_v7000_params outer = {name, {1, 1, 1}, {256, 1, 1}, NULL, 0, stream};
    cuLaunchKernel_params inner = {(CUfunction)name, 1, 1, 1, 256, 1, 1, 0, stream, NULL, NULL};
    struct mock_call runtime = mock_enter(MOCK_ID(RUNTIME, cudaLaunchKernel_v7000), &outer, name);
    struct mock_call driver = mock_enter(MOCK_ID(DRIVER, cuLaunchKernel), &inner, name);
    mock_kernel(name, stream);
    mock_exit(driver, 0);
    mock_exit(runtime, 0);
}

void mock_memcpy(uintptr_t destination, uintptr_t source, size_t bytes, CUstream stream)
{
    struct mock_call call = ENTER(RUNTIME, cudaMemcpyAsync_v3020, (void *)destination,
                                  (void *)source, bytes, cudaMemcpyDeviceToDevice, stream);
    mock_copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, bytes, stream);
    mock_exit(call, 0);
}

void mock_begin_capture(CUstream stream)
{
    mock.captured = (struct mock_graph){.id = ++mock.graphs};
    mock.capturing = stream;
    RUNTIME(cudaStreamBeginCapture_v10000, stream, cudaStreamCaptureModeGlobal);
}

struct mock_graph mock_end_capture(void)
{
    RUNTIME(cudaStreamEndCapture_v10000, mock.capturing, NULL);
    mock.capturing = NULL;
    struct mock_graph graph = mock.captured;
    graph.id = ++mock.graphs;
    struct mock_call call = ENTER(RUNTIME, cudaGraphInstantiateWithFlags_v11040, NULL, NULL, 0);
    for (uint32_t i = 0; i < graph.count; i++) {
        uint64_t clone = (uint64_t)graph.id << 32 | i;
        CUcontext context = mock_current_context();
        mock_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, context, NULL, clone, 0);
        mock_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, context, NULL, clone,
                      graph.nodes[i].id);
        graph.nodes[i].id = clone;
    }
    mock_exit(call, 0);
    return graph;
}

void mock_launch_graph(const struct mock_graph *graph, CUstream stream)
{
    struct mock_call call = ENTER(RUNTIME, cudaGraphLaunch_v10000, NULL, stream);
    for (uint32_t i = 0; i < graph->count; i++)
        run(graph->nodes[i], stream);
    mock_exit(call, 0);
}

bool mock_is_capturing(CUstream stream)
{
    return stream && stream == mock.capturing;
}
