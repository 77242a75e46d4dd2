/* Generated GPU work, from the mock of CUPTI, inside known ranges and under known ids. */
#include "script.h"

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <ranktrace.h>

#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>

static CUstream stream;

static void launch_for_module(void)
{
    mock_launch("module", stream);
}

static void nested(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t crossing = {.version = NVTX_VERSION,
                                      .size = sizeof crossing,
                                      .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                      .message.ascii = "crossing"};
    nvtxRangePushA("outer");
    mock_launch("outer", stream);
    nvtxRangePushA("inner");
    ranktrace_push_id(UINT64_C(1) << 40);
    mock_launch("inner", stream);
    mock_memcpy(0x1000, 0x2000, 64, stream);
    void *module = dlopen(getenv("MODULE"), RTLD_NOW);
    if (module)
        ((void (*)(uint64_t, void (*)(void)))dlsym(module, "call_with_id"))(0, launch_for_module);
    ranktrace_pop_id();
    nvtxRangePop();
    nvtxDomainRangePushEx(domain, &crossing);
    mock_launch("both", stream);
    nvtxRangePop();
    ranktrace_pop_id();
    ranktrace_pop_id();
    mock_launch("crossing", stream);
    nvtxDomainRangePop(domain);
}

static void graph(void)
{
    nvtxRangePushA("capture");
    mock_begin_capture(stream);
    for (int i = 0; i < 3; i++)
        mock_launch("node", stream);
    struct mock_graph captured = mock_end_capture();
    nvtxRangePop();
    nvtxRangePushA("replay");
    for (int i = 0; i < 2; i++)
        mock_launch_graph(&captured, stream);
    nvtxRangePop();
}

static void *launch_and_end(void *id)
{
    mock_launch("other", stream);
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void threads(void)
{
    nvtxRangeId_t own = nvtxRangeStartA("own thread");
    nvtxRangeId_t handed = nvtxRangeStartA("handed over");
    ranktrace_push_id(5);
    mock_launch("before", stream);
    pthread_t thread;
    if (pthread_create(&thread, NULL, launch_and_end, &handed) == 0)
        pthread_join(thread, NULL);
    ranktrace_pop_id();
    mock_launch("after", stream);
    nvtxRangeEnd(own);
}

static void name_streams(void)
{
    nvtxNameCudaStreamA(mock_stream(1, 21), "runtime");
    nvtxNameCudaStreamW(mock_stream(1, 22), L"runtime, wide");
    nvtxNameCuStreamA(mock_stream(1, 23), "driver");
    nvtxNameCuStreamW(mock_stream(1, 24), L"driver, wide");
    nvtxResourceAttributes_t resource = {.version = NVTX_VERSION,
                                         .size = sizeof resource,
                                         .identifierType = NVTX_RESOURCE_TYPE_CUDA_STREAM,
                                         .identifier.pValue = mock_stream(1, 25),
                                         .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                         .message.registered =
                                             nvtxDomainRegisterStringA(NULL, "resource")};
    nvtxDomainResourceCreate(NULL, &resource);
    resource.identifierType = NVTX_RESOURCE_TYPE_CUDART_STREAM;
    resource.identifier.pValue = mock_stream(1, 26);
    nvtxDomainResourceCreate(NULL, &resource);
}

int main(int argc, char **argv)
{
    nvtxRangePushA("main");
    ranktrace_push_id(100);
    for (int i = 0; i < 200000; i++) {
        ranktrace_push_id(1);
        ranktrace_pop_id();
    }
    MPI_Init(&argc, &argv);
    stream = mock_stream(1, 20);
    nested();
    graph();
    threads();
    name_streams();
    return MPI_Finalize();
}
