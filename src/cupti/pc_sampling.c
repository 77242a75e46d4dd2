#include "cupti/pc_sampling.h"

#include "core/array.h"
#include "core/failure.h"
#include "core/journal.h"
#include "core/notes.h"
#include "core/options.h"
#include "core/switches.h"
#include "cupti/activities.h"
#include "cupti/cubins.h"
#include "cupti/gpu_claim.h"
#include "cupti/graphs.h"
#include "cupti/sampler.h"
#include "stack/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

enum { SHORTEST_PERIOD_LOG2 = 5, MAX_RESTARTS = 16, DEVICE_BITS = 64, PATIENCE_SECONDS = 5 };

/* How long the first launch after a switch waits for the kernels before it. */
enum { EDGE_WAIT_NS = 1000000000 };

#define PEER_KERNELS                                                                               \
    "once NCCL's or NVSHMEM's kernels are loaded: running those one at a time would hang the job"
#define REPLACED_MODULE                                                                            \
    "once a module is loaded after another was unloaded: CUPTI can mistake one for the other; "    \
    "for sure lines, sample continuously from the start"

struct sampled_gpu {
    uint32_t device, restarts;
    bool claimed;
    CUcontext context;
    struct sampler *sampler;
};

static struct {
    atomic_int mode;
    _Atomic enum switch_position position; /* as the samplers have it */
    struct sampler_settings settings;
    atomic_bool started, serializing, overflowed, unloaded;
    _Atomic(const char *) obstacle; /* since when, and why, kernels may not be serialized */
    atomic_uint generation;         /* of the samplers; a new one makes every context unfamiliar */
    /* A bit for each GPU: cubins were loaded on it; this process will not sample it. */
    atomic_uint_fast64_t loaded_on, declined;
    pthread_mutex_t lock;
    struct ARRAY_OF(struct sampled_gpu) gpus;
} sampling = {.lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};

/* The id + 1 of the context that this thread last launched in, and the generation then. */
static _Thread_local struct {
    uint32_t context, generation;
} familiar;

/* When this thread began to start a sampler, or 0. CUPTI does most of that within the launch. */
static _Thread_local int64_t starting_since;

/* The holder calls CUPTI, which may want a lock of the driver's that a thread in a callback has, or
 * may call back itself. So nobody waits for ever. */
static bool lock(void)
{
    if (sampling.mode == PC_SAMPLING_OFF)
        return false;
    struct timespec deadline = clock_deadline(PATIENCE_SECONDS * SECOND_NS);
    int result = pthread_mutex_timedlock(&sampling.lock, &deadline);
    if (result != ETIMEDOUT)
        return result == 0;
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

static uint64_t bit_of(uint32_t device)
{
    return device < DEVICE_BITS ? UINT64_C(1) << device : 0;
}

static void decline(uint32_t device)
{
    sampling.declined |= bit_of(device);
    if (!sampling.started && !(sampling.loaded_on & ~sampling.declined))
        cubins_discard();
}

/* PyTorch loads the library whether or not it is used. */
static bool nvshmem_is_up(void)
{
    static const char name[] = "nvshmemx_init_status";
    void *library = module_defining(name);
    int (*status)(void) = library ? (int (*)(void))dlsym(library, name) : NULL;
    return status && status() != 0;
}

static bool may_serialize(void)
{
    if (sampling.mode != PC_SAMPLING_SERIALIZED)
        return false;
    if (nvshmem_is_up())
        sampling.obstacle = PEER_KERNELS;
    const char *obstacle = sampling.obstacle;
    if (obstacle)
        note("PC samples are continuous, not serialized, %s", obstacle);
    return !obstacle;
}

static void start_sampler(struct sampled_gpu *gpu, CUcontext context)
{
    struct sampler_settings settings = sampling.settings;
    settings.serialized = may_serialize();
    if (settings.serialized)
        sampling.serializing = true;
    gpu->context = context;
    gpu->sampler = sampler_start(context, gpu->device, settings);
    if (gpu->sampler)
        sampler_keep(gpu->sampler, sampling.position == SWITCH_ON);
    sampling.started = sampling.started || gpu->sampler;
}

static void stop_sampler(struct sampled_gpu *gpu)
{
    if (gpu->sampler)
        sampler_stop(gpu->sampler);
    gpu->sampler = NULL;
    gpu->context = NULL;
}

/* Each starts again at the next launch in its context, continuous if there is an obstacle. */
static void stop_samplers(void)
{
    for (size_t i = 0; i < sampling.gpus.count; i++)
        if (sampling.gpus.at[i].sampler)
            stop_sampler(&sampling.gpus.at[i]);
    sampling.generation++;
    sampling.serializing = false;
}

static bool can_restart(const struct sampled_gpu *gpu)
{
    return gpu->sampler && sampler_overflowed(gpu->sampler) && gpu->restarts < MAX_RESTARTS;
}

static void look_for_overflow(void)
{
    bool any = false;
    for (size_t i = 0; i < sampling.gpus.count; i++)
        any = any || can_restart(&sampling.gpus.at[i]);
    sampling.overflowed = any;
}

/* True if it started a sampler, or tried to. */
static bool consider(CUcontext context, bool restart)
{
    uint32_t device;
    struct sampled_gpu *gpu =
        cupti_succeeded(cupti.GetDeviceId(context, &device), "cuptiGetDeviceId")
            ? gpu_numbered(device)
            : NULL;
    if (gpu && gpu->context == context && restart && can_restart(gpu)) {
        gpu->restarts++;
        stop_sampler(gpu);
        look_for_overflow();
    }
    bool starts = gpu && gpu->claimed && !gpu->context;
    if (starts)
        start_sampler(gpu, context);
    else if (gpu && !gpu->claimed)
        decline(device);
    else if (gpu && gpu->sampler && gpu->context != context)
        note("PC samples cover one context on each GPU, and a rank launched kernels in another");
    note_failure(sampling.started ? "some PC samples are missing" : "no PC samples are recorded");
    return starts;
}

void pc_sampling_start(const struct options *options)
{
    sampling.settings = (struct sampler_settings){.period_log2 = SHORTEST_PERIOD_LOG2 +
                                                                 (uint32_t)options->pc_period,
                                                  .hardware_bytes = (size_t)options->pc_buffer,
                                                  .scratch_bytes = (size_t)options->pc_scratch};
    if (options->pc_sampling != PC_SAMPLING_OFF)
        cubins_start(options->pc_cubins);
    sampling.generation++;
    sampling.mode = (int)options->pc_sampling;
}

/* A kernel that waits for another rank's would never end if it ran alone. NCCL's are known by their
 * names, and those that use NVSHMEM by the variables in their cubin. */
static bool names_peer_kernel(const void *text, size_t size)
{
    static const char *const names[] = {"ncclDevKernel", "ncclKernel", "ncclSymDevKernel",
                                        "ncclSymkDevKernel", "nvshmemi_"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (memmem(text, size, names[i], strlen(names[i])))
            return true;
    return false;
}

/* The driver holds locks here, so the sampler is left to the next launch. */
static void add_module(const CUpti_ResourceData *data)
{
    const CUpti_ModuleResourceData *module = data->resourceDescriptor;
    if (sampling.mode == PC_SAMPLING_SERIALIZED && !sampling.obstacle &&
        names_peer_kernel(module->pCubin, module->cubinSize))
        sampling.obstacle = PEER_KERNELS;
    uint32_t device = DEVICE_BITS;
    if (data->context && cupti.GetDeviceId(data->context, &device) != CUPTI_SUCCESS)
        device = DEVICE_BITS;
    if (sampling.declined & bit_of(device))
        return;
    sampling.loaded_on |= bit_of(device);
    cubins_add(module);
}

static bool has_cubin(const CUpti_ResourceData *data)
{
    const CUpti_ModuleResourceData *module = data->resourceDescriptor;
    return sampling.mode != PC_SAMPLING_OFF && module && module->pCubin;
}

void pc_sampling_module_loaded(const CUpti_ResourceData *data)
{
    if (sampling.unloaded && !sampling.obstacle)
        sampling.obstacle = REPLACED_MODULE;
    if (has_cubin(data))
        add_module(data);
}

void pc_sampling_module_used(const CUpti_ResourceData *data)
{
    if (has_cubin(data) && !cubins_know(data->resourceDescriptor))
        add_module(data);
}

/* Its addresses may be used again. */
void pc_sampling_module_unloading(void)
{
    sampling.unloaded = sampling.unloaded || sampling.started;
    pc_sampling_collect();
}

static bool launches_graph(const CUpti_CallbackData *data)
{
    return strstr(data->functionName, "Graph") != NULL;
}

/* Only the launch of one kernel has a valid name. */
static bool launches_peer_kernel(const CUpti_CallbackData *data)
{
    return !launches_graph(data) && !strstr(data->functionName, "MultiDevice") &&
           data->symbolName && names_peer_kernel(data->symbolName, strlen(data->symbolName));
}

/* CUPTI serializes a graph's kernels only once it has sampled some other. */
static void check_graph_is_not_first(CUcontext context)
{
    for (size_t i = 0; i < sampling.gpus.count; i++) {
        const struct sampled_gpu *gpu = &sampling.gpus.at[i];
        if (gpu->context == context && gpu->sampler && !sampler_has_samples(gpu->sampler))
            note("the first graph launch may lack PC samples: CUPTI serializes a graph only after "
                 "it has sampled a kernel");
    }
}

static enum switch_position position_of_switch(void)
{
    return switch_is_on(PART_pc_sampling)           ? SWITCH_ON
           : switch_is_on_or_warm(PART_pc_sampling) ? SWITCH_WARM
                                                    : SWITCH_OFF;
}

/* Only a sampler that stops gives all of its samples. But that waits for the kernels that are
 * running, which may be waiting for this launch, so on a busy GPU it runs on and is ignored. */
static void follow_switch(const CUpti_CallbackData *data)
{
    if (!lock())
        return;
    enum switch_position position = position_of_switch();
    bool running = false;
    for (size_t i = 0; i < sampling.gpus.count; i++)
        running = running || sampling.gpus.at[i].sampler;
    if (running && position != sampling.position) {
        bool may_wait = !launches_peer_kernel(data) && !graphs_any_capture();
        if (may_wait && activities_await_idle(EDGE_WAIT_NS))
            stop_samplers();
        for (size_t i = 0; i < sampling.gpus.count; i++)
            if (sampling.gpus.at[i].sampler)
                sampler_keep(sampling.gpus.at[i].sampler, position == SWITCH_ON);
        look_for_overflow();
    }
    sampling.position = position;
    pthread_mutex_unlock(&sampling.lock);
}

void pc_sampling_before_launch(const CUpti_CallbackData *data)
{
    if (sampling.mode == PC_SAMPLING_OFF)
        return;
    if (sampling.mode == PC_SAMPLING_SERIALIZED && launches_peer_kernel(data))
        sampling.obstacle = PEER_KERNELS;
    if (sampling.position != position_of_switch())
        follow_switch(data);
    bool off = sampling.position == SWITCH_OFF;
    /* Restarting waits for the kernels that are running, which may be waiting for this one. */
    bool restart = sampling.overflowed && !launches_peer_kernel(data);
    bool settled = off || !data->context ||
                   (familiar.context == data->contextUid + 1 &&
                    familiar.generation == sampling.generation && !restart);
    if ((settled && !sampling.serializing) || !lock())
        return;
    if (sampling.serializing && sampling.obstacle)
        stop_samplers();
    if (data->context && !off) {
        int64_t began = clock_now();
        familiar.context = data->contextUid + 1;
        familiar.generation = sampling.generation;
        bool started = consider(data->context, restart);
        if (started || !settled)
            starting_since = started && switch_is_on(PART_gpu) ? began : 0;
    }
    if (sampling.serializing && !off && launches_graph(data))
        check_graph_is_not_first(data->context);
    pthread_mutex_unlock(&sampling.lock);
}

void pc_sampling_after_launch(void)
{
    if (starting_since)
        activities_record_overhead("pc_sampling", starting_since);
    starting_since = 0;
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
    look_for_overflow();
    pthread_mutex_unlock(&sampling.lock);
}

/* NULL stands for every context. The claim stays, for the context that may follow a reset. */
void pc_sampling_forget(CUcontext context)
{
    if (!lock()) {
        sampling.mode = PC_SAMPLING_OFF; /* the context may not be touched again */
        return;
    }
    for (size_t i = 0; i < sampling.gpus.count; i++)
        if (!context || sampling.gpus.at[i].context == context)
            stop_sampler(&sampling.gpus.at[i]);
    look_for_overflow();
    pthread_mutex_unlock(&sampling.lock);
}

void pc_sampling_release(void)
{
    pc_sampling_forget(NULL);
    sampling.serializing = false;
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
    sampling.started = sampling.serializing = false;
    cubins_stop();
}
