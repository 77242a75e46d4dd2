/* The steps of `everything` that allocate, copy and fill. */
#include "everything.cuh"

__device__ char symbol[4096];

alignas(4096) static char to_register[16384];

static const char *const TO_DEVICE = "host_to_device";
static const char *const TO_HOST = "device_to_host";
static const char *const WITHIN = "device_to_device";

static Memory pitched(Call call, const void *address, size_t pitch, size_t rows)
{
    call.gives("cuda/allocations", {{"pitch", pitch}});
    return allocated(call, "device", address, pitch * rows);
}

static Call on_stream(Call call, const char *table, const Stream &stream)
{
    return call.gives(table, {{"stream", stream.row}});
}

static void pool_allocations(Bench &b)
{
    void *address = nullptr;
    Call call = on_stream(RUNTIME(cudaMallocAsync, &address, 7000, b.stream.handle),
                          "cuda/allocations", b.stream);
    Memory memory = allocated(call, "pool", address, 7000);
    freed(on_stream(RUNTIME(cudaFreeAsync, address, b.stream.handle), "cuda/frees", b.stream),
          memory);

    cudaMemPool_t pool = nullptr;
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    if (RUNTIME(cudaMemPoolCreate, &pool, &properties)) {
        call = RUNTIME(cudaMallocFromPoolAsync, &address, 8000, pool, b.stream.handle);
        memory = allocated(on_stream(call, "cuda/allocations", b.stream), "pool", address, 8000);
        freed(RUNTIME(cudaFreeAsync, address, b.stream.handle), memory);
    }
    wait_for(b.stream);
}

static void array_allocations()
{
    cudaChannelFormatDesc floats = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    cudaArray_t array = nullptr;
    Call call = RUNTIME(cudaMallocArray, &array, &floats, 64, 32, cudaArraySurfaceLoadStore);
    Memory memory =
        allocated(call, "array", array, sizeof(float) * 64 * 32, cudaArraySurfaceLoadStore);
    freed(RUNTIME(cudaFreeArray, array), memory);
    call = RUNTIME(cudaMalloc3DArray, &array, &floats, make_cudaExtent(16, 8, 4), 0);
    memory = allocated(call, "array", array, sizeof(float) * 16 * 8 * 4);
    freed(RUNTIME(cudaFreeArray, array), memory);
    cudaMipmappedArray_t levels = nullptr;
    call = RUNTIME(cudaMallocMipmappedArray, &levels, &floats, make_cudaExtent(16, 16, 0), 2, 0);
    memory = allocated(call, "array", levels, sizeof(float) * (16 * 16 + 8 * 8));
    freed(RUNTIME(cudaFreeMipmappedArray, levels), memory);
}

void allocations(Bench &b)
{
    void *address = nullptr;
    /* The second is likely to get the address of the first. */
    for (size_t bytes : {1000, 900}) {
        Call call = RUNTIME(cudaMalloc, &address, bytes);
        call.gives(
            "cuda/allocations",
            {{"device", {{"name", (const char *)b.gpu.name}}}, {"pitch", 0}, {"stream", -1}});
        Memory memory = allocated(call, "device", address, bytes);
        filled(RUNTIME(cudaMemset, memory.address + 100, 1, 800), b.legacy, memory + 100, 800, 1);
        freed(RUNTIME(cudaFree, address).gives("cuda/frees", {{"bytes", bytes}}), memory);
    }
    size_t pitch = 0;
    Call call = RUNTIME(cudaMallocPitch, &address, &pitch, 100, 7);
    Memory memory = pitched(call, address, pitch, 7);
    freed(RUNTIME(cudaFree, address), memory);
    cudaPitchedPtr block = {};
    call = RUNTIME(cudaMalloc3D, &block, make_cudaExtent(100, 5, 3));
    memory = pitched(call, block.ptr, block.pitch, 15);
    freed(RUNTIME(cudaFree, block.ptr), memory);

    call = RUNTIME(cudaHostAlloc, &address, 3000, cudaHostAllocMapped);
    memory = allocated(call, "pinned", address, 3000, cudaHostAllocMapped);
    freed(RUNTIME(cudaFreeHost, address), memory);
    call = RUNTIME(cudaHostRegister, to_register, sizeof to_register, cudaHostRegisterPortable);
    memory =
        allocated(call, "registered", to_register, sizeof to_register, cudaHostRegisterPortable);
    freed(RUNTIME(cudaHostUnregister, to_register), memory);
    array_allocations();
    pool_allocations(b);
}

void driver_allocations(Bench &b)
{
    CUdeviceptr address = 0;
    Call call = DRIVER(cuMemAlloc, &address, 1100);
    Memory memory = allocated(call, "device", (void *)address, 1100);
    freed(DRIVER(cuMemFree, address), memory);
    size_t pitch = 0;
    call = DRIVER(cuMemAllocPitch, &address, &pitch, 600, 3, 4);
    memory = pitched(call, (void *)address, pitch, 3);
    freed(DRIVER(cuMemFree, address), memory);
    call = DRIVER(cuMemAllocManaged, &address, 1200, CU_MEM_ATTACH_HOST);
    memory = allocated(call, "managed", (void *)address, 1200, CU_MEM_ATTACH_HOST);
    freed(DRIVER(cuMemFree, address), memory);
    call = on_stream(DRIVER(cuMemAllocAsync, &address, 1300, b.stream.handle), "cuda/allocations",
                     b.stream);
    memory = allocated(call, "pool", (void *)address, 1300);
    freed(on_stream(DRIVER(cuMemFreeAsync, address, b.stream.handle), "cuda/frees", b.stream),
          memory);

    void *host = nullptr;
    call = DRIVER(cuMemAllocHost, &host, 1400);
    memory = allocated(call, "pinned", host, 1400);
    freed(DRIVER(cuMemFreeHost, host), memory);
    call = DRIVER(cuMemHostAlloc, &host, 1500, CU_MEMHOSTALLOC_WRITECOMBINED);
    memory = allocated(call, "pinned", host, 1500, CU_MEMHOSTALLOC_WRITECOMBINED);
    freed(DRIVER(cuMemFreeHost, host), memory);
    call = DRIVER(cuMemHostRegister, to_register, 8192, 0);
    memory = allocated(call, "registered", to_register, 8192);
    freed(DRIVER(cuMemHostUnregister, to_register), memory);

    CUarray array = nullptr;
    CUDA_ARRAY_DESCRIPTOR flat = {40, 10, CU_AD_FORMAT_UNSIGNED_INT16, 2};
    call = DRIVER(cuArrayCreate, &array, &flat);
    memory = allocated(call, "array", array, sizeof(short) * 2 * 40 * 10);
    freed(DRIVER(cuArrayDestroy, array), memory);
    CUDA_ARRAY3D_DESCRIPTOR deep = {8, 6, 4, CU_AD_FORMAT_FLOAT, 4, 0};
    call = DRIVER(cuArray3DCreate, &array, &deep);
    memory = allocated(call, "array", array, sizeof(float) * 4 * 8 * 6 * 4);
    freed(DRIVER(cuArrayDestroy, array), memory);
    wait_for(b.stream);
}

/* The reservation and the mapping begin at one address, and what is filled is the mapping. */
void virtual_memory(Bench &b)
{
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t size = 0;
    CUdeviceptr address = 0;
    CUmemGenericAllocationHandle handle = 0;
    if (!DRIVER(cuMemGetAllocationGranularity, &size, &properties,
                CU_MEM_ALLOC_GRANULARITY_MINIMUM))
        return;
    Call call = DRIVER(cuMemAddressReserve, &address, 2 * size, 0, 0, 0);
    Memory reserved = allocated(call, "reserved", (void *)address, 2 * size);
    call = DRIVER(cuMemCreate, &handle, size, &properties, 0);
    call.gives("cuda/allocations", {{"device", {{"name", (const char *)b.gpu.name}}}});
    Memory physical = allocated(call, "physical", (void *)handle, size);
    call = DRIVER(cuMemMap, address, size, 0, handle, 0);
    Memory mapped = allocated(call, "mapped", (void *)address, size);
    if (DRIVER(cuMemSetAccess, address, size, &access, 1))
        filled(DRIVER(cuMemsetD8Async, address + 512, 2, 2200, b.stream.handle), b.stream,
               mapped + 512, 2200, 2);
    wait_for(b.stream);
    freed(DRIVER(cuMemUnmap, address, size), mapped);
    freed(DRIVER(cuMemRelease, handle), physical);
    freed(DRIVER(cuMemAddressFree, address, 2 * size), reserved);
}

static void symbol_copies(Bench &b)
{
    Memory named = {(char *)symbol, -1, "device"};
    Json is_static = either("device_static", "device");
    copied(RUNTIME(cudaMemcpyToSymbol, symbol, b.pageable.address, 1700), b.legacy, TO_DEVICE,
           named, b.pageable, 1700)
        .gives("gpu/copies", {{"destination_memory", is_static}});
    copied(RUNTIME(cudaMemcpyFromSymbolAsync, b.pinned.address, symbol, 1800, 0,
                   cudaMemcpyDeviceToHost, b.stream.handle),
           b.stream, TO_HOST, b.pinned, named, 1800)
        .gives("gpu/copies", {{"source_memory", is_static}});
}

void copies(Bench &b)
{
    Memory far = b.device + 2 * MIB;
    char *device = b.device.address;
    cudaStream_t stream = b.stream.handle;
    copied(RUNTIME(cudaMemcpy, device, b.pageable.address, 1000, cudaMemcpyHostToDevice), b.legacy,
           TO_DEVICE, b.device, b.pageable, 1000);
    copied(RUNTIME(cudaMemcpy, b.pageable.address, far.address, 1100, cudaMemcpyDeviceToHost),
           b.legacy, TO_HOST, b.pageable, far, 1100);
    copied(RUNTIME(cudaMemcpyAsync, far.address, device, 1200, cudaMemcpyDeviceToDevice, stream),
           b.stream, WITHIN, far, b.device, 1200);
    copied(RUNTIME(cudaMemcpyAsync, device, b.pinned.address + 64, 1300, cudaMemcpyDefault, stream),
           b.stream, "default", b.device, b.pinned + 64, 1300);
    copied(RUNTIME(cudaMemcpyPeer, far.address, 0, device, 0, 1400), b.legacy, "peer_to_peer", far,
           b.device, 1400);
    copied(RUNTIME(cudaMemcpyPeerAsync, far.address, 0, device, 0, 1500, stream), b.stream,
           "peer_to_peer", far, b.device, 1500);
    symbol_copies(b);
    wait_for(b.stream);
}

/* Widths count bytes, but elements where an array takes part. */
void shaped_copies(Bench &b)
{
    char *device = b.device.address;
    char *pinned = b.pinned.address;
    cudaStream_t stream = b.stream.handle;
    copied(RUNTIME(cudaMemcpy2D, device, 512, pinned, 256, 200, 10, cudaMemcpyHostToDevice),
           b.legacy, TO_DEVICE, b.device, b.pinned, 2000);
    copied(RUNTIME(cudaMemcpy2DAsync, pinned, 256, device, 512, 210, 10, cudaMemcpyDeviceToHost,
                   stream),
           b.stream, TO_HOST, b.pinned, b.device, 2100);
    cudaMemcpy3DParms block = {};
    block.srcPtr = make_cudaPitchedPtr(pinned, 256, 256, 8);
    block.dstPtr = make_cudaPitchedPtr(device, 512, 512, 8);
    block.extent = make_cudaExtent(110, 5, 4);
    block.kind = cudaMemcpyHostToDevice;
    copied(RUNTIME(cudaMemcpy3DAsync, &block, stream), b.stream, TO_DEVICE, b.device, b.pinned,
           2200);
    wait_for(b.stream);

    cudaChannelFormatDesc floats = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    cudaArray_t handle = nullptr;
    Call call = RUNTIME(cudaMallocArray, &handle, &floats, 64, 16, 0);
    Memory array = allocated(call, "array", handle, sizeof(float) * 64 * 16);
    copied(RUNTIME(cudaMemcpy2DToArray, handle, 0, 0, pinned, 256, 240, 10, cudaMemcpyHostToDevice),
           b.legacy, TO_DEVICE, array, b.pinned, 2400);
    copied(RUNTIME(cudaMemcpy2DFromArray, device, 512, handle, 0, 0, 200, 13,
                   cudaMemcpyDeviceToDevice),
           b.legacy, WITHIN, b.device, array, 2600);
    wait_for(b.legacy);
    freed(RUNTIME(cudaFreeArray, handle), array);

    call = RUNTIME(cudaMalloc3DArray, &handle, &floats, make_cudaExtent(32, 8, 4), 0);
    array = allocated(call, "array", handle, sizeof(float) * 32 * 8 * 4);
    block.dstPtr = {};
    block.dstArray = handle;
    block.extent = make_cudaExtent(25, 7, 4);
    copied(RUNTIME(cudaMemcpy3D, &block), b.legacy, TO_DEVICE, array, b.pinned, 2800);
    wait_for(b.legacy);
    freed(RUNTIME(cudaFreeArray, handle), array);
}

void driver_copies(Bench &b)
{
    Memory far = b.device + 2 * MIB;
    CUdeviceptr device = b.device.number();
    CUstream stream = b.stream.handle;
    copied(DRIVER(cuMemcpyHtoD, device, b.pageable.address, 3000), b.legacy, TO_DEVICE, b.device,
           b.pageable, 3000);
    copied(DRIVER(cuMemcpyDtoHAsync, b.pinned.address, device, 3100, stream), b.stream, TO_HOST,
           b.pinned, b.device, 3100);
    copied(DRIVER(cuMemcpyDtoD, far.number(), device, 3200), b.legacy, WITHIN, far, b.device, 3200);
    copied(DRIVER(cuMemcpyAsync, device, b.pinned.number(), 3300, stream), b.stream, "default",
           b.device, b.pinned, 3300);
    CUDA_MEMCPY2D flat = {};
    flat.srcMemoryType = CU_MEMORYTYPE_HOST;
    flat.srcHost = b.pinned.address;
    flat.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    flat.dstDevice = device;
    flat.srcPitch = flat.dstPitch = 512;
    flat.WidthInBytes = 340;
    flat.Height = 10;
    copied(DRIVER(cuMemcpy2DAsync, &flat, stream), b.stream, TO_DEVICE, b.device, b.pinned, 3400);
    CUDA_MEMCPY3D deep = {};
    deep.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    deep.srcDevice = device;
    deep.dstMemoryType = CU_MEMORYTYPE_HOST;
    deep.dstHost = b.pinned.address;
    deep.srcPitch = deep.dstPitch = 512;
    deep.srcHeight = deep.dstHeight = 8;
    deep.WidthInBytes = 350;
    deep.Height = 5;
    deep.Depth = 2;
    copied(DRIVER(cuMemcpy3DAsync, &deep, stream), b.stream, TO_HOST, b.pinned, b.device, 3500);
    wait_for(b.stream);
    wait_for(b.legacy);
}

void batch_copies([[maybe_unused]] Bench &b)
{
#if CUDART_VERSION >= 12080
    Memory to[] = {b.device, b.device + MIB, b.device + 2 * MIB};
    Memory from[] = {b.pinned, b.pinned + MIB, b.pinned + 2 * MIB};
    void *destinations[] = {to[0].address, to[1].address, to[2].address};
    void *sources[] = {from[0].address, from[1].address, from[2].address};
    size_t sizes[] = {100000, 200000, 400000};
    size_t first = 0;
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
#if CUDART_VERSION >= 13000
    Call call =
        RUNTIME(cudaMemcpyBatchAsync, destinations, (const void *const *)sources,
                (const size_t *)sizes, (size_t)3, &attributes, &first, (size_t)1, b.stream.handle);
#else
    size_t failed = 0;
    Call call = RUNTIME(cudaMemcpyBatchAsync, destinations, sources, sizes, (size_t)3, &attributes,
                        &first, (size_t)1, &failed, b.stream.handle);
#endif
    for (int i = 0; i < 3; i++)
        copy_asked(call, b.stream, "default", to[i], from[i], sizes[i], i);
    call.gives("gpu/copies", {{"bytes", 700000}, {"kind", TO_DEVICE}});
    wait_for(b.stream);
#endif
}

void memsets(Bench &b)
{
    char *device = b.device.address;
    CUdeviceptr number = b.device.number();
    cudaStream_t stream = b.stream.handle;
    filled(RUNTIME(cudaMemset, device, 11, 4096), b.legacy, b.device, 4096, 11);
    filled(RUNTIME(cudaMemsetAsync, device + MIB, 12, 4200, stream), b.stream, b.device + MIB, 4200,
           12);
    filled(RUNTIME(cudaMemset2D, device, 512, 13, 430, 10), b.legacy, b.device, 4300, 13);
    filled(RUNTIME(cudaMemset3DAsync, make_cudaPitchedPtr(device, 512, 512, 5), 14,
                   make_cudaExtent(440, 5, 2), stream),
           b.stream, b.device, 4400, 14);
    filled(DRIVER(cuMemsetD8, number, 15, 4500), b.legacy, b.device, 4500, 15);
    filled(DRIVER(cuMemsetD16Async, number, 0x1234, 2300, stream), b.stream, b.device, 4600, 0x1234,
           2);
    filled(DRIVER(cuMemsetD32, number, 0xfeedbeef, 1175), b.legacy, b.device, 4700, 0xfeedbeef, 4);
    filled(DRIVER(cuMemsetD2D32Async, number, 512, 16, 120, 10, stream), b.stream, b.device, 4800,
           16, 4);
    wait_for(b.stream);
    wait_for(b.legacy);
}
