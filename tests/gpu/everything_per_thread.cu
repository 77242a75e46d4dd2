/* Compiled with --default-stream per-thread, which gives each call here its _ptds or _ptsz variant.
 */
#include "everything.cuh"

extern "C" __global__ void own(float *)
{
}

void per_thread(Bench &b)
{
    const Kernel kernel = {(const void *)own, "own"};
    const Stream stream = {nullptr, {{"role", "per_thread"}}};
    char *device = b.device.address;
    void *arguments[] = {&device};
    launched(b, CHEVRONS(own<<<61, 32>>>((float *)device)), stream, kernel, {61, 32});
    launched(b, CHEVRONS(own<<<62, 32, 0, cudaStreamLegacy>>>((float *)device)), b.legacy, kernel,
             {62, 32});
    copied(RUNTIME(cudaMemcpy, device, b.pinned.address, 6100, cudaMemcpyHostToDevice), stream,
           "host_to_device", b.device, b.pinned, 6100);
    copied(RUNTIME(cudaMemcpyAsync, b.pinned.address, device, 6200, cudaMemcpyDeviceToHost), stream,
           "device_to_host", b.pinned, b.device, 6200);
    filled(RUNTIME(cudaMemset, device, 6, 6300), stream, b.device, 6300, 6);
    filled(RUNTIME(cudaMemsetAsync, device, 7, 6400), stream, b.device, 6400, 7);
    copied(DRIVER(cuMemcpyHtoD, b.device.number(), b.pinned.address, 6500), stream,
           "host_to_device", b.device, b.pinned, 6500);
    CUfunction function = nullptr;
    if (RUNTIME(cudaGetFuncBySymbol, &function, kernel.function))
        launched(
            b, DRIVER(cuLaunchKernel, function, 63, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr),
            stream, kernel, {63, 32});
    cudaEvent_t event = nullptr;
    RUNTIME(cudaEventCreate, &event);
    Call record = recorded(RUNTIME(cudaEventRecord, event, nullptr), stream);
    waited_for_record(RUNTIME(cudaStreamWaitEvent, b.stream.handle, event, 0), "stream_for_event",
                      b.rank, record);
    RUNTIME(cudaStreamSynchronize, nullptr)
        .gives("cuda/waits", {{"kind", "stream"}, {"stream", stream.row}});
    wait_for({cudaStreamPerThread, stream.row});
    wait_for(b.legacy);
    wait_for(b.stream);
}
