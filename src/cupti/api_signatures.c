#include "cupti/api_signatures.h"

#include "core/array.h"
#include "cupti/api_structures.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* A later major version may give an old name new parameters, under a new suffix. */
enum { FIRST_UNKNOWN_RUNTIME = 14000, LEAST_RUNTIME_SUFFIX = 1000, NAME_SIZE = 128 };

#define SHAPE "grid_x:4 grid_y:4 grid_z:4 block_x:4 block_y:4 block_z:4 "
#define EXTENT "width height depth "

/* The driver's names are whole. The runtime's have their suffix only where it matters. A name with
 * "Async" in it has a stream after the parameters given. */
/* clang-format off */
static const struct api_signature signatures[] = {
    {"cudaLaunchKernel", API_LAUNCH, LAUNCH_kernel, "function " SHAPE "_ shared stream", NULL},
    {"cudaLaunchCooperativeKernel", API_LAUNCH, LAUNCH_cooperative_kernel, "function " SHAPE "_ shared stream", NULL},
    {"cudaLaunchKernelExC cuLaunchKernelEx", API_LAUNCH, LAUNCH_kernel, "structure function", expand_launch_config},
    {"cudaLaunchCooperativeKernelMultiDevice", API_LAUNCH, LAUNCH_cooperative_kernel, "structure count:4", expand_runtime_launch_list},
    {"cuLaunchKernel", API_LAUNCH, LAUNCH_kernel, "function " SHAPE "shared:4 stream", NULL},
    {"cuLaunchCooperativeKernel", API_LAUNCH, LAUNCH_cooperative_kernel, "function " SHAPE "shared:4 stream", NULL},
    {"cuLaunchCooperativeKernelMultiDevice", API_LAUNCH, LAUNCH_cooperative_kernel, "structure count:4", expand_driver_launch_list},
    {"cudaLaunch cuLaunch", API_LAUNCH, LAUNCH_kernel, "function", NULL},
    {"cuLaunchGrid cuLaunchGridAsync", API_LAUNCH, LAUNCH_kernel, "function grid_x:4 grid_y:4", NULL},
    {"cudaGraphLaunch cuGraphLaunch", API_LAUNCH, LAUNCH_graph, "_ stream", NULL},
    {"cudaLaunchHostFunc cuLaunchHostFunc cudaStreamAddCallback cuStreamAddCallback", API_LAUNCH, LAUNCH_host_function, "stream", NULL},

    {"cudaMemcpy cudaMemcpyAsync", API_COPY, 0, "destination source width kind:4", NULL},
    {"cudaMemcpyToSymbol cudaMemcpyToSymbolAsync cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync", API_COPY, 0, "destination source width _ kind:4", NULL},
    {"cudaMemcpyPeer cudaMemcpyPeerAsync", API_COPY, COPY_peer_to_peer, "destination _:4 source _:4 width", NULL},
    {"cudaMemcpy2D cudaMemcpy2DAsync", API_COPY, 0, "destination _ source _ width height kind:4", NULL},
    {"cudaMemcpyToArray cudaMemcpyToArrayAsync", API_COPY, 0, "destination _ _ source width kind:4", NULL},
    {"cudaMemcpyFromArray cudaMemcpyFromArrayAsync", API_COPY, 0, "destination source _ _ width kind:4", NULL},
    {"cudaMemcpyArrayToArray", API_COPY, 0, "destination _ _ source _ _ width kind:4", NULL},
    {"cudaMemcpy2DToArray cudaMemcpy2DToArrayAsync", API_COPY, 0, "destination _ _ source _ width height kind:4", NULL},
    {"cudaMemcpy2DFromArray cudaMemcpy2DFromArrayAsync", API_COPY, 0, "destination _ source _ _ width height kind:4", NULL},
    {"cudaMemcpy2DArrayToArray", API_COPY, 0, "destination _ _ source _ _ width height kind:4", NULL},
    {"cudaMemcpy3D cudaMemcpy3DAsync", API_COPY, COPY_unknown, "structure", expand_runtime_copy},
    {"cudaMemcpy3DPeer cudaMemcpy3DPeerAsync", API_COPY, COPY_peer_to_peer, "structure", expand_runtime_peer_copy},
    {"cuMemcpy cuMemcpyAsync", API_COPY, COPY_default, "destination source width", NULL},
    {"cuMemcpyPeer cuMemcpyPeerAsync", API_COPY, COPY_peer_to_peer, "destination _ source _ width", NULL},
    {"cuMemcpyHtoD_v2 cuMemcpyHtoDAsync_v2", API_COPY, COPY_host_to_device, "destination source width", NULL},
    {"cuMemcpyDtoH_v2 cuMemcpyDtoHAsync_v2", API_COPY, COPY_device_to_host, "destination source width", NULL},
    {"cuMemcpyDtoD_v2 cuMemcpyDtoDAsync_v2", API_COPY, COPY_device_to_device, "destination source width", NULL},
    {"cuMemcpyHtoA_v2 cuMemcpyHtoAAsync_v2", API_COPY, COPY_host_to_array, "destination _ source width", NULL},
    {"cuMemcpyAtoH_v2 cuMemcpyAtoHAsync_v2", API_COPY, COPY_array_to_host, "destination source _ width", NULL},
    {"cuMemcpyDtoA_v2", API_COPY, COPY_device_to_array, "destination _ source width", NULL},
    {"cuMemcpyAtoD_v2", API_COPY, COPY_array_to_device, "destination source _ width", NULL},
    {"cuMemcpyAtoA_v2", API_COPY, COPY_array_to_array, "destination _ source _ width", NULL},
    {"cuMemcpy2D_v2 cuMemcpy2DUnaligned_v2 cuMemcpy2DAsync_v2", API_COPY, COPY_unknown, "structure", expand_driver_copy_2d},
    {"cuMemcpy3D_v2 cuMemcpy3DAsync_v2", API_COPY, COPY_unknown, "structure", expand_driver_copy_3d},
    {"cuMemcpy3DPeer cuMemcpy3DPeerAsync", API_COPY, COPY_peer_to_peer, "structure", expand_driver_copy_3d},
    {"cudaMemcpyBatchAsync_v12080 cuMemcpyBatchAsync", API_COPY, COPY_default, "destinations sources sizes count _ _ _ _", expand_batch},
    {"cudaMemcpyBatchAsync_v13000 cuMemcpyBatchAsync_v2", API_COPY, COPY_default, "destinations sources sizes count _ _ _", expand_batch},
    {"cudaMemcpy3DBatchAsync_v12080 cuMemcpy3DBatchAsync", API_COPY, COPY_default, "count structure _ _", expand_batch_3d},
    {"cudaMemcpy3DBatchAsync_v13000 cuMemcpy3DBatchAsync_v2", API_COPY, COPY_default, "count structure _", expand_batch_3d},
    {"cudaMemPrefetchAsync_v8000 cuMemPrefetchAsync", API_COPY, COPY_prefetch, "source width _:4", NULL},
    {"cudaMemPrefetchAsync_v12020 cudaMemPrefetchAsync_v2 cuMemPrefetchAsync_v2", API_COPY, COPY_prefetch, "source width _:4 _:4 _:4", NULL},
    {"cudaMemPrefetchBatchAsync cudaMemDiscardAndPrefetchBatchAsync cuMemPrefetchBatchAsync cuMemDiscardAndPrefetchBatchAsync",
     API_COPY, COPY_prefetch, "sources sizes count _ _ _ _", expand_batch},

    {"cudaMemset cudaMemsetAsync", API_MEMSET, 1, "destination value:4 width", NULL},
    {"cudaMemset2D cudaMemset2DAsync", API_MEMSET, 1, "destination _ value:4 width height", NULL},
    {"cudaMemset3D cudaMemset3DAsync", API_MEMSET, 1, "destination _ _ _ value:4 " EXTENT, NULL},
    {"cuMemsetD8_v2 cuMemsetD8Async", API_MEMSET, 1, "destination value:1 width", NULL},
    {"cuMemsetD16_v2 cuMemsetD16Async", API_MEMSET, 2, "destination value:2 width", NULL},
    {"cuMemsetD32_v2 cuMemsetD32Async", API_MEMSET, 4, "destination value:4 width", NULL},
    {"cuMemsetD2D8_v2 cuMemsetD2D8Async", API_MEMSET, 1, "destination _ value:1 width height", NULL},
    {"cuMemsetD2D16_v2 cuMemsetD2D16Async", API_MEMSET, 2, "destination _ value:2 width height", NULL},
    {"cuMemsetD2D32_v2 cuMemsetD2D32Async", API_MEMSET, 4, "destination _ value:4 width height", NULL},

    {"cudaMalloc cuMemAlloc_v2", API_ALLOCATE, MEMORY_device, "*address width", NULL},
    {"cudaMallocPitch cuMemAllocPitch_v2", API_ALLOCATE, MEMORY_device, "*address *pitch width height", NULL},
    {"cudaMalloc3D", API_ALLOCATE, MEMORY_device, "structure " EXTENT, expand_pitched_pointer},
    {"cudaMallocHost cuMemAllocHost_v2", API_ALLOCATE, MEMORY_pinned, "*address width", NULL},
    {"cudaHostAlloc cuMemHostAlloc", API_ALLOCATE, MEMORY_pinned, "*address width flags:4", NULL},
    {"cudaHostRegister cuMemHostRegister cuMemHostRegister_v2", API_ALLOCATE, MEMORY_registered, "address width flags:4", NULL},
    {"cudaMallocManaged cuMemAllocManaged", API_ALLOCATE, MEMORY_managed, "*address width flags:4", NULL},
    {"cudaMallocArray", API_ALLOCATE, MEMORY_array, "*address structure width height flags:4", expand_runtime_array},
    {"cudaMalloc3DArray", API_ALLOCATE, MEMORY_array, "*address structure " EXTENT "flags:4", expand_runtime_array},
    {"cudaMallocMipmappedArray", API_ALLOCATE, MEMORY_array, "*address structure " EXTENT "levels:4 flags:4", expand_runtime_array},
    {"cuArrayCreate_v2", API_ALLOCATE, MEMORY_array, "*address structure", expand_driver_array_2d},
    {"cuArray3DCreate_v2", API_ALLOCATE, MEMORY_array, "*address structure", expand_driver_array_3d},
    {"cuMipmappedArrayCreate", API_ALLOCATE, MEMORY_array, "*address structure levels:4", expand_driver_array_3d},
    {"cudaMallocAsync cuMemAllocAsync", API_ALLOCATE, MEMORY_pool, "*address width", NULL},
    {"cudaMallocFromPoolAsync cuMemAllocFromPoolAsync", API_ALLOCATE, MEMORY_pool, "*address width _", NULL},
    {"cudaMemPoolImportPointer cuMemPoolImportPointer", API_ALLOCATE, MEMORY_imported, "*address", NULL},
    {"cuMemAddressReserve", API_ALLOCATE, MEMORY_reserved, "*address width _ _ flags", NULL},
    {"cuMemCreate", API_ALLOCATE, MEMORY_physical, "*address width structure flags", expand_memory_properties},
    {"cuMemImportFromShareableHandle", API_ALLOCATE, MEMORY_physical, "*address", NULL},
    {"cuMemRetainAllocationHandle", API_ALLOCATE, MEMORY_retained, "*address", NULL},
    {"cuMemMap", API_ALLOCATE, MEMORY_mapped, "address width _ _ flags", NULL},

    {"cudaFree cudaFreeHost cudaHostUnregister cudaFreeAsync cuMemFree_v2 cuMemFreeHost cuMemHostUnregister cuMemFreeAsync", API_FREE, MEMORY_device, "address", NULL},
    {"cudaFreeArray cudaFreeMipmappedArray cuArrayDestroy cuMipmappedArrayDestroy", API_FREE, MEMORY_array, "address", NULL},
    {"cuMemAddressFree", API_FREE, MEMORY_reserved, "address width", NULL},
    {"cuMemRelease", API_FREE, MEMORY_physical, "address", NULL},
    {"cuMemUnmap", API_FREE, MEMORY_mapped, "address width", NULL},

    {"cudaStreamSynchronize cuStreamSynchronize", API_WAIT, WAIT_stream, "stream", NULL},
    {"cudaEventSynchronize cuEventSynchronize", API_WAIT, WAIT_event, "event", NULL},
    {"cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize", API_WAIT, WAIT_context, "", NULL},
    {"cuCtxSynchronize_v2", API_WAIT, WAIT_context, "context", NULL},
    {"cudaStreamWaitEvent cuStreamWaitEvent", API_WAIT, WAIT_stream_for_event, "stream event", NULL},
    {"cuStreamWaitValue32 cuStreamWaitValue64 cuStreamWaitValue32_v2 cuStreamWaitValue64_v2", API_WAIT, WAIT_stream_for_value, "stream", NULL},
    {"cuCtxWaitEvent", API_WAIT, WAIT_context_for_event, "context event", NULL},

    {"cudaEventCreate cudaEventCreateWithFlags cuEventCreate", API_EVENT, OBJECT_MADE, "*event", NULL},
    {"cudaEventRecord cudaEventRecordWithFlags cuEventRecord cuEventRecordWithFlags", API_EVENT, OBJECT_RECORDED, "event stream", NULL},
    {"cuCtxRecordEvent cuGreenCtxRecordEvent", API_EVENT, OBJECT_RECORDED, "_ event", NULL},
    {"cudaEventDestroy cuEventDestroy cuEventDestroy_v2", API_EVENT, OBJECT_DESTROYED, "event", NULL},

    {"cudaStreamCreate", API_MAKE_STREAM, 0, "*stream", NULL},
    {"cudaStreamCreateWithFlags cuStreamCreate", API_MAKE_STREAM, 0, "*stream flags:4", NULL},
    {"cudaStreamCreateWithPriority cuStreamCreateWithPriority", API_MAKE_STREAM, 0, "*stream flags:4 priority:4", NULL},
    {"cuGreenCtxStreamCreate", API_MAKE_STREAM, 0, "*stream _ flags:4 priority:4", NULL},

    {"cudaIpcGetMemHandle cuIpcGetMemHandle", API_IPC, IPC_GET_MEMORY, "structure address", NULL},
    {"cudaIpcOpenMemHandle cuIpcOpenMemHandle cuIpcOpenMemHandle_v2", API_IPC, IPC_OPEN_MEMORY, "*address &structure:64 flags:4", NULL},
    {"cudaIpcCloseMemHandle cuIpcCloseMemHandle", API_IPC, IPC_CLOSE_MEMORY, "address", NULL},
    {"cudaIpcGetEventHandle cuIpcGetEventHandle", API_IPC, IPC_GET_EVENT, "structure event", NULL},
    {"cudaIpcOpenEventHandle cuIpcOpenEventHandle", API_IPC, IPC_OPEN_EVENT, "*event &structure:64", NULL},

    {"cudaDeviceReset cudaThreadExit cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2 cuCtxDestroy cuCtxDestroy_v2", API_RESET, 0, "", NULL},
    {"cudaProfilerStart cuProfilerStart", API_PROFILER, 1, "", NULL},
    {"cudaProfilerStop cuProfilerStop", API_PROFILER, 0, "", NULL},
    {"cudaGraphInstantiate cudaGraphInstantiateWithFlags cudaGraphInstantiateWithParams cuGraphInstantiate cuGraphInstantiate_v2 "
     "cuGraphInstantiateWithFlags cuGraphInstantiateWithParams", API_INSTANTIATE, 0, "", NULL},
    {"cudaStreamBeginCapture cudaStreamBeginCaptureToGraph cuStreamBeginCapture cuStreamBeginCapture_v2 cuStreamBeginCaptureToGraph", API_BEGIN_CAPTURE, 0, "", NULL},
    {"cudaStreamEndCapture cuStreamEndCapture", API_END_CAPTURE, 0, "", NULL},
};

/* Recorded without their arguments. Names are without their cu or cuda, and without a suffix. */
static const char *const plain[] = {
    "StreamDestroy", "CtxCreate", "GreenCtxCreate", "GreenCtxDestroy", "DevicePrimaryCtxRetain", "DevicePrimaryCtxRelease",
    "GraphAdd*Node*", "GraphExecUpdate", "GraphUpload", "StreamWriteValue*", "StreamBatchMemOp", "GreenCtxWaitEvent",
    "*ExternalSemaphoresAsync", "MemMapArrayAsync", "MemPoolTrimTo", "MemBatchDecompressAsync",
};

/* What a later CUDA may add. */
static const char *const working[] = {
    "Launch*", "GraphLaunch*", "Memcpy*", "Memset*", "Mem*Prefetch*", "Malloc*", "Free*", "MemAlloc*", "MemFree*",
    "*Synchronize", "*WaitEvent", "EventRecord*", "Ipc*",
};
/* clang-format on */

static const struct api_signature *named(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        const char *names = signatures[i].names;
        for (const char *at = names; (at = strstr(at, name)); at += length)
            if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
                return &signatures[i];
    }
    return NULL;
}

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    char bare[NAME_SIZE];
    name += strspn(name, "_");
    name += strncmp(name, "cuda", 4) == 0 ? 4 : 2;
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(name, "_"), name);
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], bare, 0) == 0)
            return true;
    return false;
}

const struct api_signature *api_signature(const char *name)
{
    static const struct api_signature without_arguments = {.role = API_PLAIN, .parameters = ""};
    char key[NAME_SIZE];
    snprintf(key, sizeof key, "%s", name + strspn(name, "_"));
    if (strncmp(key, "cu", 2) != 0)
        return NULL;
    char *per_thread = strstr(key, "_pt");
    if (per_thread && strlen(per_thread) >= strlen("_ptsz"))
        memmove(per_thread, per_thread + strlen("_ptsz"), strlen(per_thread) - strlen("ptsz"));

    const struct api_signature *signature = named(key);
    char *suffix = strrchr(key, '_');
    long version = suffix && suffix[1] == 'v' ? strtol(suffix + 2, NULL, 10) : 0;
    if (!signature && version >= LEAST_RUNTIME_SUFFIX && version < FIRST_UNKNOWN_RUNTIME) {
        *suffix = 0;
        signature = named(key);
    }
    return signature || !matches_any(name, plain, COUNT_OF(plain)) ? signature : &without_arguments;
}

bool api_seems_to_work(const char *name)
{
    return matches_any(name, working, COUNT_OF(working));
}
