/* The least that tracing a launch with CUPTI can cost: concurrent-kernel records and one launch
 * callback, counted and not stored. The driver starts it through CUDA_INJECTION64_PATH. It is also
 * preloaded, to collect the last records in MPI_Finalize, while the context is certain to live.
 * With FLOOR_COPIES it also has the records of copies, and callbacks for copies and waits. */
#include <cupti.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 4 << 20 };

static unsigned long launches; /* only the workload's one thread launches */
static atomic_ulong kernels;   /* buffers also arrive on a thread of CUPTI's */

#define CHECK(call) check(call, #call)

/* A failure leaves the counts short, which is what fails the benchmark's check. */
static void check(CUptiResult result, const char *call)
{
    const char *text = "unknown error";
    if (result == CUPTI_SUCCESS)
        return;
    cuptiGetResultString(result, &text);
    fprintf(stderr, "launch_floor: %s: %s\n", call, text);
}

static void CUPTIAPI count_launch(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                  const void *data)
{
    (void)user, (void)domain;
    if (id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000)
        launches += ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_EXIT;
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = calloc(1, BUFFER_BYTES);
    if (!*buffer)
        abort();
    *size = BUFFER_BYTES;
    *most_records = 0;
}

static void CUPTIAPI count_kernels(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                   size_t filled)
{
    (void)context, (void)stream, (void)size;
    unsigned long found = 0;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS)
        found += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    kernels += found;
    free(buffer);
}

static void follow_copies(CUpti_SubscriberHandle subscriber)
{
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
    CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                              CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020));
    CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                              CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020));
}

int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber = NULL;
    CHECK(cuptiSubscribe(&subscriber, count_launch, NULL));
    CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                              CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000));

    /* Spares CUPTI from clearing each buffer in the launching thread. */
    uint8_t zeroed = 1;
    size_t size = sizeof zeroed;
    CHECK(
        cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed));
    CHECK(cuptiActivityRegisterCallbacks(give_buffer, count_kernels));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    if (getenv("FLOOR_COPIES"))
        follow_copies(subscriber);
    return 1;
}

int MPI_Finalize(void)
{
    if (launches)
        CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    printf("floor launches: %lu\nfloor kernels: %lu\n", launches, atomic_load(&kernels));
    fflush(stdout);
    return PMPI_Finalize();
}
