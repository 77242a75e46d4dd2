/* Known GPU work inside known ranges. Each kernel's grid_x tells which launch it was. */
#include "../programs/cuda_calls.cuh"

#include <cuda.h>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <ranktrace.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

extern "C" __global__ void step()
{
}

static void launch(int grid, cudaStream_t stream)
{
    step<<<grid, 1, 0, stream>>>();
    OK(cudaGetLastError());
}

static nvtxEventAttributes_t named(const char *name)
{
    nvtxEventAttributes_t attributes = {};
    attributes.version = NVTX_VERSION;
    attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = name;
    return attributes;
}

static void nested(cudaStream_t stream)
{
    static char host[1 << 20];
    void *memory;
    OK(cudaMalloc(&memory, sizeof host));
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t crossing = named("crossing");

    nvtxRangePushA("outer");
    ranktrace_push_id(100);
    launch(1, stream);
    nvtxRangePushA("inner");
    ranktrace_push_id(UINT64_C(1) << 40);
    launch(2, stream);
    OK(cudaMemsetAsync(memory, 1, sizeof host, stream));
    OK(cudaMemcpyAsync(host, memory, 4096, cudaMemcpyDeviceToHost, stream));
    ranktrace_pop_id();
    nvtxRangePop();
    nvtxDomainRangePushEx(domain, &crossing);
    launch(3, stream);
    ranktrace_pop_id();
    nvtxRangePop();
    launch(4, stream);
    nvtxDomainRangePop(domain);

    nvtxRangePushA("idle");
    OK(cudaStreamSynchronize(stream));
    nvtxRangePop();
}

static void graph(cudaStream_t stream)
{
    cudaGraph_t captured;
    cudaGraphExec_t executable;
    nvtxRangePushA("capture");
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 3; i++)
        launch(5, stream);
    OK(cudaStreamEndCapture(stream, &captured));
    nvtxRangePop();
    OK(cudaGraphInstantiateWithFlags(&executable, captured, 0));
    nvtxRangePushA("replay");
    for (int i = 0; i < 2; i++)
        OK(cudaGraphLaunch(executable, stream));
    nvtxRangePop();
}

static void threads(cudaStream_t stream)
{
    nvtxRangeId_t own = nvtxRangeStartA("own thread");
    nvtxRangeId_t handed = nvtxRangeStartA("handed over");
    launch(6, stream);
    std::thread([=] {
        launch(7, stream);
        nvtxRangeEnd(handed);
    }).join();
    launch(8, stream);
    nvtxRangeEnd(own);
}

static void named_streams()
{
    cudaStream_t streams[3];
    for (cudaStream_t &stream : streams)
        OK(cudaStreamCreate(&stream));
    nvtxNameCudaStreamA(streams[0], "by the runtime");
    nvtxNameCuStreamW(streams[1], L"by the driver");
    nvtxResourceAttributes_t resource = {};
    resource.version = NVTX_VERSION;
    resource.size = NVTX_RESOURCE_ATTRIB_STRUCT_SIZE;
    resource.identifierType = NVTX_RESOURCE_TYPE_CUDART_STREAM;
    resource.identifier.pValue = streams[2];
    resource.messageType = NVTX_MESSAGE_TYPE_ASCII;
    resource.message.ascii = "as a resource";
    nvtxDomainResourceCreate(nullptr, &resource);
    for (int i = 0; i < 3; i++)
        launch(9 + i, streams[i]);
}

int main(int argc, char **argv)
{
    nvtxRangePushA("main");
    MPI_Init(&argc, &argv);
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    nested(stream);
    graph(stream);
    threads(stream);
    named_streams();
    OK(cudaDeviceSynchronize());
    nvtxRangePop();
    return MPI_Finalize();
}
