/* Generated calls: every form of launch, copy, fill and allocation, each with the same few values,
 * put in by the names that CUPTI's headers give. test_arguments.py expects to get them back. */
#include "../programs/scenario.h"
#include "script.h"

/* The header turns these names into their successors'. */
#undef cuMemPrefetchAsync
#undef cuMemcpyBatchAsync
#undef cuMemcpy3DBatchAsync

#define TO 0xd000
#define FROM 0x5000
#define ON mock_stream(1, 20)

#define RUNTIME_SHAPE .gridDim = {2, 3, 4}, .blockDim = {5, 6, 7}
#define DRIVER_SHAPE                                                                               \
    .gridDimX = 2, .gridDimY = 3, .gridDimZ = 4, .blockDimX = 5, .blockDimY = 6, .blockDimZ = 7,   \
    .sharedMemBytes = 8, .hStream = ON

/* The same function has another name each time, as after its module was unloaded. */
#define LAUNCH(api, function, ...)                                                                 \
    (mock_resource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, mock_context(1), NULL, 0, 0),       \
     launch(mock_enter(MOCK_ID(api, function), &(function##_params){__VA_ARGS__}, #function), 1))

static void launch(struct mock_call call, int kernels)
{
    for (int i = 0; i < kernels; i++)
        mock_kernel(call.data.symbolName, ON);
    mock_exit(call, 0);
}

static void launches(void)
{
#define PLAIN .func = AT(1), RUNTIME_SHAPE, .sharedMem = 8, .stream = ON
    LAUNCH(RUNTIME, cudaLaunchKernel_v7000, PLAIN);
    LAUNCH(RUNTIME, cudaLaunchKernel_ptsz_v7000, PLAIN);
    LAUNCH(RUNTIME, cudaLaunchCooperativeKernel_v9000, PLAIN);
    LAUNCH(DRIVER, cuLaunchKernel, .f = AT(1), DRIVER_SHAPE);
    LAUNCH(DRIVER, cuLaunchKernel_ptsz, .f = AT(1), DRIVER_SHAPE);
    LAUNCH(DRIVER, cuLaunchCooperativeKernel, .f = AT(1), DRIVER_SHAPE);

    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension,
                                   .val.clusterDim = {2, 1, 4}};
    cudaLaunchConfig_t config = {RUNTIME_SHAPE, 8, ON, &cluster, 1};
    LAUNCH(RUNTIME, cudaLaunchKernelExC_v11060, .config = &config, .func = AT(1));
    CUlaunchAttribute together[] = {{.id = CU_LAUNCH_ATTRIBUTE_PRIORITY},
                                    {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1}};
    CUlaunchConfig driver_config = {DRIVER_SHAPE, together, 2};
    LAUNCH(DRIVER, cuLaunchKernelEx, .config = &driver_config, .f = AT(1));

    CUDA_LAUNCH_PARAMS list[] = {{AT(2), DRIVER_SHAPE}, {AT(3), DRIVER_SHAPE}};
    launch(mock_enter(MOCK_ID(DRIVER, cuLaunchCooperativeKernelMultiDevice),
                      &(cuLaunchCooperativeKernelMultiDevice_params){list, 2, 0}, "both"),
           2);
    RUNTIME(cudaLaunchHostFunc_v10000, .stream = ON);
    DRIVER(cuStreamAddCallback, .hStream = ON);
}

/* Every copy is of 24 bytes. */
static void runtime_copies(void)
{
#define ENDS .dst = AT(TO), .src = AT(FROM)
#define KIND .kind = cudaMemcpyDeviceToHost
#define ROWS .width = 8, .height = 3, KIND
#define BOTH(function, version, ...)                                                               \
    (RUNTIME(function##version, __VA_ARGS__),                                                      \
     RUNTIME(function##Async##version, __VA_ARGS__, .stream = ON))
    BOTH(cudaMemcpy, _v3020, ENDS, .count = 24, KIND);
    BOTH(cudaMemcpyToSymbol, _v3020, .symbol = AT(TO), .src = AT(FROM), .count = 24, KIND);
    BOTH(cudaMemcpyFromSymbol, _v3020, .dst = AT(TO), .symbol = AT(FROM), .count = 24, KIND);
    BOTH(cudaMemcpyPeer, _v4000, ENDS, .count = 24, .dstDevice = 1);
    BOTH(cudaMemcpy2D, _v3020, ENDS, ROWS, .dpitch = 64, .spitch = 32);
    BOTH(cudaMemcpyToArray, _v3020, ENDS, .count = 24, KIND);
    BOTH(cudaMemcpyFromArray, _v3020, ENDS, .count = 24, KIND);
    BOTH(cudaMemcpy2DToArray, _v3020, ENDS, ROWS);
    BOTH(cudaMemcpy2DFromArray, _v3020, ENDS, ROWS);
    RUNTIME(cudaMemcpyArrayToArray_v3020, ENDS, .count = 24, KIND);
    RUNTIME(cudaMemcpy2DArrayToArray_v3020, ENDS, ROWS);

    struct cudaMemcpy3DParms box = {.srcPtr = {AT(FROM - 0x121), 0x10, 4, 8},
                                    .srcPos = {1, 2, 2},
                                    .dstPtr.ptr = AT(TO),
                                    .extent = {4, 3, 2},
                                    KIND};
    BOTH(cudaMemcpy3D, _v3020, &box);
    struct cudaChannelFormatDesc two_bytes = {8, 8, 0, 0, cudaChannelFormatKindUnsigned};
    RUNTIME(cudaMallocArray_v3020, &(cudaArray_t){AT(TO)}, &two_bytes, 100, 0, 0);
    struct cudaMemcpy3DPeerParms elements = {
        .srcPtr.ptr = AT(FROM), .dstArray = AT(TO), .extent = {2, 3, 2}};
    BOTH(cudaMemcpy3DPeer, _v4000, &elements);
#undef BOTH
}

static void driver_copies(void)
{
#define BOTH(function, version, ...)                                                               \
    (DRIVER(function##version, __VA_ARGS__),                                                       \
     DRIVER(function##Async##version, __VA_ARGS__, .hStream = ON))
    BOTH(cuMemcpy, , .dst = TO, .src = FROM, .ByteCount = 24);
    BOTH(cuMemcpyPeer, , .dstDevice = TO, .srcDevice = FROM, .ByteCount = 24);
    BOTH(cuMemcpyHtoD, _v2, .dstDevice = TO, .srcHost = AT(FROM), .ByteCount = 24);
    BOTH(cuMemcpyDtoH, _v2, .dstHost = AT(TO), .srcDevice = FROM, .ByteCount = 24);
    BOTH(cuMemcpyDtoD, _v2, .dstDevice = TO, .srcDevice = FROM, .ByteCount = 24);
    BOTH(cuMemcpyHtoA, _v2, .dstArray = AT(TO), .srcHost = AT(FROM), .ByteCount = 24);
    BOTH(cuMemcpyAtoH, _v2, .dstHost = AT(TO), .srcArray = AT(FROM), .ByteCount = 24);
    DRIVER(cuMemcpyDtoA_v2, .dstArray = AT(TO), .srcDevice = FROM, .ByteCount = 24);
    DRIVER(cuMemcpyAtoD_v2, .dstDevice = TO, .srcArray = AT(FROM), .ByteCount = 24);
    DRIVER(cuMemcpyAtoA_v2, .dstArray = AT(TO), .srcArray = AT(FROM), .ByteCount = 24);
#define SIDES                                                                                      \
    .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = FROM - 0x21, .srcXInBytes = 1, .srcY = 2,  \
    .srcPitch = 0x10, .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = AT(TO), .Height = 3
    BOTH(cuMemcpy2D, _v2, (&(CUDA_MEMCPY2D){SIDES, .WidthInBytes = 8}));
    BOTH(cuMemcpy3D, _v2, (&(CUDA_MEMCPY3D){SIDES, .WidthInBytes = 4, .Depth = 2}));
    BOTH(cuMemcpy3DPeer, , (&(CUDA_MEMCPY3D_PEER){SIDES, .WidthInBytes = 4, .Depth = 2}));
    DRIVER(cuMemPrefetchAsync, .devPtr = FROM, .count = 24, .dstDevice = 1, .hStream = ON);
}

static void copies(void)
{
    runtime_copies();
    driver_copies();
#if CUDA_VERSION >= 13000
    void *to[] = {AT(TO), AT(TO)};
    const void *from[] = {AT(FROM), AT(FROM)};
    size_t sizes[] = {24, 24};
    RUNTIME(cudaMemcpyBatchAsync_v13000, to, from, sizes, 2, .stream = ON);
    DRIVER(cuMemcpyBatchAsync, (void *)to, (void *)from, sizes, 2, .hStream = ON);
    DRIVER(cuMemcpyBatchAsync_v2, (void *)to, (void *)from, sizes, 2, .hStream = ON);
    struct cudaMemcpy3DBatchOp boxes[] = {{{cudaMemcpyOperandTypePointer, .op.ptr.ptr = AT(FROM)},
                                           {cudaMemcpyOperandTypePointer, .op.ptr.ptr = AT(TO)},
                                           .extent = {4, 3, 2}},
                                          {{cudaMemcpyOperandTypePointer, .op.ptr.ptr = AT(FROM)},
                                           {cudaMemcpyOperandTypeArray, .op.array.array = AT(TO)},
                                           .extent = {2, 3, 2}}};
    RUNTIME(cudaMemcpy3DBatchAsync_v13000, 2, boxes, .stream = ON);
    DRIVER(cuMemcpy3DBatchAsync, 2, (void *)boxes, .hStream = ON);
    DRIVER(cuMemcpy3DBatchAsync_v2, 2, (void *)boxes, .hStream = ON);
    RUNTIME(cudaMemPrefetchAsync_v12020, .devPtr = AT(FROM), .count = 24, .stream = ON);
    DRIVER(cuMemPrefetchAsync_v2, .devPtr = FROM, .count = 24, .hStream = ON);
    RUNTIME(cudaMemPrefetchBatchAsync_v13000, (void *)from, sizes, 2, .stream = ON);
#else
    RUNTIME(cudaMemPrefetchAsync_v8000, .devPtr = AT(FROM), .count = 24, .stream = ON);
#endif
#undef BOTH
}

/* Every fill is of 24 bytes, with as much of 0x01020304 as its elements hold. */
static void fills(void)
{
#define BOTH(function, ...)                                                                        \
    (RUNTIME(function##_v3020, .value = 0x01020304, __VA_ARGS__),                                  \
     RUNTIME(function##Async_v3020, .value = 0x01020304, __VA_ARGS__, .stream = ON))
    BOTH(cudaMemset, .devPtr = AT(TO), .count = 24);
    BOTH(cudaMemset2D, .devPtr = AT(TO), .pitch = 64, .width = 8, .height = 3);
    BOTH(cudaMemset3D, .pitchedDevPtr = {AT(TO), 64, 5, 5}, .extent = {4, 3, 2});
#undef BOTH
#define BOTH(function, ...)                                                                        \
    (DRIVER(function##_v2, .dstDevice = TO, __VA_ARGS__),                                          \
     DRIVER(function##Async, .dstDevice = TO, __VA_ARGS__, .hStream = ON))
    BOTH(cuMemsetD8, .uc = 4, .N = 24);
    BOTH(cuMemsetD16, .us = 0x0304, .N = 12);
    BOTH(cuMemsetD32, .ui = 0x01020304, .N = 6);
    BOTH(cuMemsetD2D8, .uc = 4, .dstPitch = 64, .Width = 8, .Height = 3);
    BOTH(cuMemsetD2D16, .us = 0x0304, .dstPitch = 64, .Width = 4, .Height = 3);
    BOTH(cuMemsetD2D32, .ui = 0x01020304, .dstPitch = 64, .Width = 2, .Height = 3);
#undef BOTH
}

/* Every allocation is of 96 bytes at TO, with flags 2 where it takes any, and is freed at once. */
static void allocations(void)
{
    void *out = &(void *){AT(TO)};
    size_t pitch = 32;
#define PAIR(api, function, release, ...) (api(function, __VA_ARGS__), api(release, AT(TO)))
    PAIR(RUNTIME, cudaMalloc_v3020, cudaFree_v3020, out, 96);
    PAIR(RUNTIME, cudaMallocPitch_v3020, cudaFree_v3020, out, &pitch, .width = 20, .height = 3);
    PAIR(RUNTIME, cudaMalloc3D_v3020, cudaFree_v3020, &(struct cudaPitchedPtr){AT(TO), 16, 9, 3},
         {9, 3, 2});
    PAIR(RUNTIME, cudaMallocHost_v3020, cudaFreeHost_v3020, out, 96);
    PAIR(RUNTIME, cudaHostAlloc_v3020, cudaFreeHost_v3020, out, 96, .flags = 2);
    PAIR(RUNTIME, cudaHostRegister_v4000, cudaHostUnregister_v4000, AT(TO), 96, .flags = 2);
    PAIR(RUNTIME, cudaMallocManaged_v6000, cudaFree_v3020, out, 96, .flags = 2);
    struct cudaChannelFormatDesc floats = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    PAIR(RUNTIME, cudaMallocArray_v3020, cudaFreeArray_v3020, out, &floats, 24, 0, .flags = 2);
    PAIR(RUNTIME, cudaMalloc3DArray_v3020, cudaFreeArray_v3020, out, &floats, {4, 3, 2}, 2);
    PAIR(RUNTIME, cudaMallocMipmappedArray_v5000, cudaFreeMipmappedArray_v5000, out, &floats,
         {16, 0, 0}, .numLevels = 2, .flags = 2);
    RUNTIME(cudaMallocAsync_v11020, out, 96, ON);
    RUNTIME(cudaFreeAsync_v11020, AT(TO), ON);
    RUNTIME(cudaMallocFromPoolAsync_v11020, out, 96, .stream = ON);
    DRIVER(cuMemFreeAsync, TO, ON);

    PAIR(DRIVER, cuMemAllocHost_v2, cuMemFreeHost, out, 96);
    PAIR(DRIVER, cuMemHostAlloc, cuMemFreeHost, out, 96, .Flags = 2);
    PAIR(DRIVER, cuMemHostRegister_v2, cuMemHostUnregister, AT(TO), 96, .Flags = 2);
    PAIR(DRIVER, cuArrayCreate_v2, cuArrayDestroy, out,
         &(CUDA_ARRAY_DESCRIPTOR){8, 3, CU_AD_FORMAT_HALF, 2});
    PAIR(DRIVER, cuArray3DCreate_v2, cuArrayDestroy, out,
         &(CUDA_ARRAY3D_DESCRIPTOR){4, 3, 2, CU_AD_FORMAT_UNSIGNED_INT8, 4, 2});
    PAIR(DRIVER, cuMipmappedArrayCreate, cuMipmappedArrayDestroy, out,
         &(CUDA_ARRAY3D_DESCRIPTOR){16, 0, 0, CU_AD_FORMAT_FLOAT, 1, 2}, 2);
#undef PAIR
#define PAIR(function, ...) (DRIVER(function, out, __VA_ARGS__), DRIVER(cuMemFree_v2, TO))
    PAIR(cuMemAlloc_v2, 96);
    PAIR(cuMemAllocPitch_v2, &pitch, .WidthInBytes = 20, .Height = 3, .ElementSizeBytes = 4);
    PAIR(cuMemAllocManaged, 96, .flags = 2);
    PAIR(cuMemAllocAsync, 96, ON);
    PAIR(cuMemAllocFromPoolAsync, 96, .hStream = ON);

    DRIVER(cuMemAddressReserve, out, 96, .flags = 2);
    DRIVER(cuMemCreate, out, 96,
           (&(CUmemAllocationProp){.location = {CU_MEM_LOCATION_TYPE_DEVICE, .id = 1}}),
           .flags = 2);
    DRIVER(cuMemMap, TO, 96, .handle = TO, .flags = 2);
    DRIVER(cuMemAddressFree, TO, 96);
    DRIVER(cuMemRelease, TO);
    DRIVER(cuMemUnmap, TO, 96);
}

int main(int argc, char **argv)
{
    return run_scenario(
        argc, argv, MPI_THREAD_SINGLE,
        (struct scenario[]){
            SCENARIO(launches), SCENARIO(copies), SCENARIO(fills), SCENARIO(allocations), {0}});
}
