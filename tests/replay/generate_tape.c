/* Writes a GENERATED tape of the scenario `known` to stdout: what CUPTI's headers say that it would
 * deliver, with made-up times and samples. No GPU had a part in it. */
#include "tape.h"

#include <stdbool.h>
#include <string.h>

enum { STEP_NS = 20000, DEFAULT_STREAM = 7, OWN_STREAM = 13 };

static struct {
    uint64_t time;
    uint32_t correlation, name_count;
    const char *names[64];
} made = {.time = 1000000000};

/* Callback ids are made up too, since ranktrace goes by the names. */
static void callback(const char *name, CUpti_ApiCallbackSite site, int result)
{
    uint32_t id = 0;
    while (id < made.name_count && strcmp(made.names[id], name) != 0)
        id++;
    made.names[id] = name;
    made.name_count += id == made.name_count;
    struct tape_callback entry = {
        .time = made.time += STEP_NS,
        .domain = strstr(name, "cuda") ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API,
        .id = id + 1,
        .site = site,
        .correlation = made.correlation,
        .context = 1,
        .has_context = made.correlation > 1,
        .result = result,
    };
    snprintf(entry.name, sizeof entry.name, "%s", name);
    tape_put(stdout, TAPE_CALLBACK, &entry, sizeof entry);
}

/* `inner` is the driver's call within a call of the runtime, or NULL. */
static void call(const char *name, const char *inner, int result, bool captured)
{
    made.correlation++;
    callback(name, CUPTI_API_ENTER, 0);
    if (inner)
        callback(inner, CUPTI_API_ENTER, 0);
    struct tape_callback node = {made.time, CUPTI_CB_DOMAIN_RESOURCE,
                                 .id = CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED};
    if (captured)
        tape_put(stdout, TAPE_CALLBACK, &node, sizeof node);
    if (inner)
        callback(inner, CUPTI_API_EXIT, result);
    callback(name, CUPTI_API_EXIT, result);
}

/* The work lies within the call that was made last. */
#define PLACE(record, stream, nth)                                                                 \
    ((record).start = made.time - STEP_NS + UINT64_C(2000) * (nth),                                \
     (record).end = (record).start + 1000, (record).contextId = 1, (record).streamId = (stream),   \
     (record).correlationId = made.correlation)

static void kernel(const char *name, uint32_t stream, int nth, CUpti_ActivityKernel9 record)
{
    record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    record.registersPerThread = 16;
    PLACE(record, stream, nth);
    tape_put(stdout, TAPE_ACTIVITY, &record, sizeof record);
    tape_put(stdout, TAPE_NAME, name, strlen(name) + 1);
}

static void copy(const char *name, const char *inner, uint8_t kind, uint64_t bytes, uint32_t stream)
{
    call(name, inner, 0, false);
    CUpti_ActivityMemcpy5 record = {CUPTI_ACTIVITY_KIND_MEMCPY, .copyKind = kind, .bytes = bytes};
    PLACE(record, stream, 0);
    tape_put(stdout, TAPE_ACTIVITY, &record, sizeof record);
}

static void launch(bool captured)
{
    call("__cudaLaunchKernel_v13000", "cuLaunchKernel", 0, captured);
}

static void samples(const char *function)
{
    static const char *const names[] = {"smsp__pcsamp_sample_count",
                                        "smsp__pcsamp_warps_issue_stalled_selected",
                                        "smsp__pcsamp_warps_issue_stalled_wait",
                                        "smsp__pcsamp_warps_issue_stalled_wait_not_issued"};
    for (uint32_t i = 0; i < 4; i++) {
        struct tape_reason reason = {.index = i};
        snprintf(reason.name, sizeof reason.name, "%s", names[i]);
        tape_put(stdout, TAPE_REASON, &reason, sizeof reason);
    }
    for (uint64_t batch = 0; batch < 3; batch++) {
        CUpti_PCSamplingData data = {
            .totalSamples = 9007, .totalNumPcs = 1, .nonUsrKernelsTotalSamples = 7};
        struct {
            uint64_t offset;
            CUpti_PCSamplingStallReason counts[4];
        } pc = {batch % 2 * 16, {{0, 9000}, {1, 4000}, {2, 5000}, {3, 1200}}};
        tape_put(stdout, TAPE_SAMPLES, &data, sizeof data);
        tape_put(stdout, TAPE_PC, &pc, sizeof pc);
        tape_put(stdout, TAPE_NAME, function, strlen(function) + 1);
    }
}

int main(void)
{
    call("cudaMalloc_v3020", "cuMemAlloc_v2", 0, false);
    call("cudaStreamCreate_v3020", NULL, 0, false);
    call("cudaMalloc_v3020", "cuMemAlloc_v2", cudaErrorMemoryAllocation, false);
    call("cudaMemset_v3020", "cuMemsetD8_v2", 0, false);
    CUpti_ActivityMemset4 fill = {CUPTI_ACTIVITY_KIND_MEMSET, .value = 7, .bytes = 4096};
    PLACE(fill, DEFAULT_STREAM, 0);
    tape_put(stdout, TAPE_ACTIVITY, &fill, sizeof fill);
    copy("cudaMemcpy_v3020", "cuMemcpyHtoD_v2", 1, 1000, DEFAULT_STREAM);
    copy("cudaMemcpyAsync_ptsz_v7000", "cuMemcpyDtoDAsync_v2_ptsz", 8, 3000, OWN_STREAM);
    launch(false);
    kernel("_ZN6shapes5tiledIfLi64EEEvPT_", OWN_STREAM, 0,
           (CUpti_ActivityKernel9){.gridX = 5, 3, 2, 32, 2, 4, 256, 1024});
    call("cudaStreamSynchronize_v3020", "cuStreamSynchronize", 0, false);
    launch(false);
    kernel("_Z8spillingPi", DEFAULT_STREAM, 0,
           (CUpti_ActivityKernel9){.localMemoryPerThread = 1024});
    copy("cudaMemcpy_v3020", "cuMemcpyDtoH_v2", 2, 2000, DEFAULT_STREAM);
    launch(false);
    kernel("_Z10arithmeticPfi", OWN_STREAM, 0, (CUpti_ActivityKernel9){.gridX = 264});
    call("cudaEventRecord_v3020", "cuEventRecord", 0, false);
    call("cudaEventSynchronize_v3020", "cuEventSynchronize", 0, false);
    for (int i = 0; i < 3; i++)
        launch(true);
    for (int i = 0; i < 6; i++) {
        if (i % 3 == 0)
            call("cudaGraphLaunch_v10000", "cuGraphLaunch", 0, false);
        kernel("plain", OWN_STREAM, i % 3, (CUpti_ActivityKernel9){.graphNodeId = 1 + i % 3});
    }
    call("cuLaunchKernel", NULL, 0, false);
    kernel("plain", OWN_STREAM, 0, (CUpti_ActivityKernel9){.gridX = 9});
    copy("cuMemcpyHtoD_v2", NULL, 1, 4000, DEFAULT_STREAM);
    call("cuMemFree_v2", NULL, CUDA_ERROR_INVALID_VALUE, false);
    call("cudaDeviceSynchronize_v3020", "cuCtxSynchronize_v2", 0, false);
    call("cudaIpcGetMemHandle_v4010", "cuIpcGetMemHandle", 0, false);
    call("cudaFree_v3020", "cuMemFree_v2", 0, false);
    samples("_Z10arithmeticPfi");
    return fclose(stdout);
}
