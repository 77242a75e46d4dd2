#include "cupti/pc_sampling.h"

#include "core/array.h"
#include "core/clock.h"
#include "core/failure.h"
#include "core/notes.h"
#include "core/options.h"
#include "cupti/gpu_claim.h"
#include "cupti/sampler.h"
#include "stack/modules.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#define PATIENCE_NS INT64_C(5000000000)

struct sampled_gpu {
    uint32_t device;
    bool claimed;
    CUcontext context;
    struct sampler *sampler;
};

static struct {
    atomic_int mode;
    atomic_bool started, serializing;
    pthread_mutex_t lock;
    struct ARRAY_OF(struct sampled_gpu) gpus;
} sampling = {.lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};

/* The id + 1 of the context that this thread last launched in. */
static _Thread_local uint32_t familiar_context;

/* The holder calls CUPTI, which may want a lock of the driver's that a thread in a callback has, or
 * may call back itself. So nobody waits for ever. */
static bool lock(void)
{
    if (sampling.mode == PC_SAMPLING_OFF)
        return false;
    for (int64_t since = clock_monotonic_ns(); clock_monotonic_ns() - since < PATIENCE_NS;) {
        int result = pthread_mutex_timedlock(&sampling.lock, &(struct timespec){0});
        if (result != ETIMEDOUT)
            return result == 0;
        clock_sleep(100000);
    }
    note("some PC samples may be missing or misplaced: CUPTI was busy when they were due");
    return false;
}

static struct sampled_gpu *gpu_numbered(uint32_t device)
{
    for (size_t i = 0; i < sampling.gpus.count; i++)
        if (sampling.gpus.at[i].device == device)
            return &sampling.gpus.at[i];
    if (!ARRAY_PUSH(&sampling.gpus, (struct sampled_gpu){.device = device}))
        return NULL;
    struct sampled_gpu *gpu = &sampling.gpus.at[sampling.gpus.count - 1];
    gpu->claimed = gpu_claim(device);
    return gpu;
}

/* A kernel that waits for another rank's would never end if it ran alone. */
static bool may_serialize(void)
{
    if (sampling.mode != PC_SAMPLING_SERIALIZED)
        return false;
    if (!module_defining("ncclGetVersion") && !module_defining("nvshmemx_init_status"))
        return true;
    note("PC samples are continuous, not serialized: running NCCL's or NVSHMEM's kernels one at a "
         "time would hang the job");
    return false;
}

static void consider(CUcontext context)
{
    uint32_t device;
    struct sampled_gpu *gpu =
        cupti_succeeded(cupti.GetDeviceId(context, &device), "cuptiGetDeviceId")
            ? gpu_numbered(device)
            : NULL;
    if (gpu && gpu->claimed && !gpu->context) {
        bool serialized = may_serialize();
        gpu->context = context;
        gpu->sampler = sampler_start(context, device, serialized);
        sampling.started = sampling.started || gpu->sampler;
        sampling.serializing = serialized;
    } else if (gpu && gpu->sampler && gpu->context != context) {
        note("PC samples cover one context on each GPU, and a rank launched kernels in another");
    }
    if (failure())
        note("no PC samples are recorded: %s", failure());
    failure_clear();
}

void pc_sampling_start(const struct options *options)
{
    sampling.mode = (int)options->pc_sampling;
}

void pc_sampling_module_loaded(const CUpti_ResourceData *data)
{
    (void)data;
}

void pc_sampling_before_launch(const CUpti_CallbackData *data)
{
    if (!data->context || familiar_context == data->contextUid + 1 || !lock())
        return;
    familiar_context = data->contextUid + 1;
    consider(data->context);
    pthread_mutex_unlock(&sampling.lock);
}

void pc_sampling_after_launch(void)
{
    if (sampling.serializing)
        pc_sampling_collect();
}

void pc_sampling_collect(void)
{
    if (!lock())
        return;
    for (size_t i = 0; i < sampling.gpus.count; i++)
        if (sampling.gpus.at[i].sampler)
            sampler_collect(sampling.gpus.at[i].sampler);
    pthread_mutex_unlock(&sampling.lock);
}

/* NULL stands for every context. The claim stays, for the context that may follow a reset. */
void pc_sampling_forget(CUcontext context)
{
    if (!lock()) {
        sampling.mode = PC_SAMPLING_OFF; /* the context may not be touched again */
        return;
    }
    for (size_t i = 0; i < sampling.gpus.count; i++) {
        struct sampled_gpu *gpu = &sampling.gpus.at[i];
        if (context && gpu->context != context)
            continue;
        if (gpu->sampler)
            sampler_stop(gpu->sampler);
        gpu->sampler = NULL;
        gpu->context = NULL;
    }
    pthread_mutex_unlock(&sampling.lock);
}

void pc_sampling_stop(bool idle)
{
    if (idle) {
        pc_sampling_forget(NULL);
    } else if (sampling.started) {
        pc_sampling_collect();
        note("the last PC samples are missing: GPU work was still running when recording ended");
    }
    sampling.mode = PC_SAMPLING_OFF;
}
