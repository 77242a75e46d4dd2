#include "cupti/gpu.h"

#include "core/array.h"
#include "core/failure.h"
#include "core/journal.h"
#include "core/notes.h"
#include "cupti/activities.h"
#include "cupti/api_calls.h"
#include "cupti/buffers.h"
#include "cupti/counters.h"
#include "cupti/devices.h"
#include "cupti/graphs.h"
#include "cupti/handle_cache.h"
#include "cupti/nccl.h"
#include "cupti/nvtx.h"
#include "cupti/pc_sampling.h"
#include "cupti/replay_guard.h"
#include "cupti/streams.h"
#include "cupti/versions.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static struct {
    const struct options *options;
    CUpti_SubscriberHandle subscriber;
    atomic_bool started;    /* calls are recorded */
    atomic_bool collecting; /* so is GPU work, and CUPTI may be called */
    atomic_bool has_context;
    atomic_bool calls_are_plain; /* CUDA is up, and no sampler has to hear of launches */
    pthread_mutex_t lock;        /* keeps collecting and draining apart; no callback takes it */
} gpu = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void drain(void)
{
    if (!gpu.started)
        return;
    api_calls_begin_own();
    pthread_mutex_lock(&gpu.lock);
    if (gpu.collecting) {
        bool idle = activities_drain(gpu.options->gpu_wait);
        pc_sampling_stop(idle);
        counters_stop(idle);
        versions_record(api_calls_runtime_address());
    }
    gpu.collecting = false;
    pthread_mutex_unlock(&gpu.lock);
    api_calls_end_own();
}

/* MPI_Finalize may come from an exit handler, after CUDA and CUPTI have run theirs. One that is
 * registered later runs before those, so `drain` is registered when CUPTI has been loaded, and
 * again when CUDA is up. */
static void on_first_context(void)
{
    if (atomic_exchange(&gpu.has_context, true))
        return;
    devices_describe();
    activities_driver_is_up(true);
    atexit(drain);
    gpu.calls_are_plain = gpu.options->pc_sampling == PC_SAMPLING_OFF && !counters_in_use;
}

static __attribute__((noinline)) void on_api_call(const struct api_function *function,
                                                  const CUpti_CallbackData *data)
{
    int saved_errno = errno;
    api_calls_begin_own();
    if (!gpu.has_context && data->context)
        on_first_context();
    const struct api_signature *does = &function->signature;
    bool works = does->role == API_LAUNCH && does->kind != LAUNCH_host_function && gpu.collecting;
    if (data->callbackSite == CUPTI_API_ENTER) {
        if (works)
            pc_sampling_before_launch(data);
        if (counters_in_use && gpu.collecting)
            counters_before_call(function, data);
        /* The times of finished work are in the context's memory until they are collected. */
        if (does->role == API_RESET && gpu.collecting)
            activities_collect(false);
        api_call_enter(function, data);
    } else if (api_call_exit(function, data) && gpu.collecting) {
        if (works && does->kind != LAUNCH_graph)
            activities_expect_kernel();
        activities_collect(true);
        if (works)
            pc_sampling_after_launch();
    }
    if (counters_in_use && data->callbackSite == CUPTI_API_EXIT)
        counters_after_call(function, data);
    api_calls_end_own();
    errno = saved_errno;
}

static __attribute__((noinline)) void on_plain_exit(const struct api_function *function,
                                                    const CUpti_CallbackData *data)
{
    if (!buffers_are_calm() || !api_call_exit_quickly(function, data))
        on_api_call(function, data);
}

#define RESOURCE(name) CUPTI_CBID_RESOURCE_##name

static const CUpti_CallbackId resources[] = {RESOURCE(CU_INIT_FINISHED),
                                             RESOURCE(CONTEXT_CREATED),
                                             RESOURCE(CONTEXT_DESTROY_STARTING),
                                             RESOURCE(STREAM_CREATED),
                                             RESOURCE(STREAM_DESTROY_STARTING),
                                             RESOURCE(MODULE_UNLOAD_STARTING),
                                             RESOURCE(GRAPHNODE_CREATED),
                                             RESOURCE(GRAPHNODE_CLONED),
                                             RESOURCE(MODULE_LOADED)};

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    const CUpti_GraphData *graph = data ? data->resourceDescriptor : NULL;
    if (id == RESOURCE(CU_INIT_FINISHED)) {
        activities_driver_is_up(false);
    } else if (!data) {
        return;
    } else if (id == RESOURCE(CONTEXT_CREATED)) {
        context_changed(data->context, OBJECT_MADE);
    } else if (id == RESOURCE(CONTEXT_DESTROY_STARTING)) {
        if (gpu.collecting) {
            pc_sampling_forget(data->context);
            counters_forget(data->context);
        }
        context_changed(data->context, OBJECT_DESTROYED);
    } else if (id == RESOURCE(STREAM_CREATED) || id == RESOURCE(STREAM_DESTROY_STARTING)) {
        stream_changed(data->context, data->resourceHandle.stream,
                       id == RESOURCE(STREAM_CREATED) ? OBJECT_MADE : OBJECT_DESTROYED);
    } else if (id == RESOURCE(MODULE_LOADED)) {
        pc_sampling_module_loaded(data);
    } else if (id == RESOURCE(MODULE_PROFILED)) {
        pc_sampling_module_used(data);
    } else if (id == RESOURCE(MODULE_UNLOAD_STARTING)) {
        if (gpu.collecting)
            pc_sampling_module_unloading();
        handle_cache_forget();
    } else if (id == RESOURCE(GRAPHNODE_CREATED)) {
        api_call_made_node(graph ? graph->node : NULL);
    } else if (graph && graph->originalNode) {
        graphs_record_node(graph->node, graph->originalNode);
    }
}

static __attribute__((noinline)) void on_event(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                               const void *data)
{
    int saved_errno = errno;
    api_calls_begin_own();
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        on_resource(id, data);
    } else {
        gpu.collecting = false;
        streams_stop();
        note("GPU recording ended early: CUPTI shut itself down after %s",
             cupti_error_name(*(const CUptiResult *)data));
    }
    api_calls_end_own();
    errno = saved_errno;
}

/* Whether it matters also when a call of ranktrace's own brings it about. */
static bool is_always_heard(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return (int)domain == STATE_DOMAIN ||
           (domain == CUPTI_CB_DOMAIN_RESOURCE && id == RESOURCE(MODULE_PROFILED));
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    if (!gpu.started || (api_calls_are_own() && !is_always_heard(domain, id)))
        return;
    const struct api_function *function = api_function(domain, id);
    if (!function) {
        if (domain == CUPTI_CB_DOMAIN_RESOURCE || (int)domain == STATE_DOMAIN)
            on_event(domain, id, data);
    } else if (!gpu.calls_are_plain || function->signature.role == API_RESET) {
        on_api_call(function, data);
    } else if (((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER) {
        api_call_enter(function, data);
    } else {
        on_plain_exit(function, data);
    }
}

/* A process has one subscriber. A tool that CUDA is told to load will ask later than we do, but the
 * user asked for it by name. */
static bool subscribe(void)
{
    const char *injected = getenv("CUDA_INJECTION64_PATH");
    if (injected && *injected && !strstr(injected, "libranktrace"))
        return fail("CUPTI takes one subscriber, and CUDA_INJECTION64_PATH gives it to %s",
                    injected);
    CUptiResult result = cupti.Subscribe(&gpu.subscriber, on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return fail("CUPTI takes one subscriber, and another profiler in this process has it; run "
                    "without that one");
    const char *absence = result == CUPTI_SUCCESS ? NULL : devices_absence();
    return absence ? fail("%s", absence) : cupti_succeeded(result, "cuptiSubscribe");
}

static void enable_callbacks(void)
{
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        cupti.EnableCallback(1, gpu.subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
    if (gpu.options->pc_sampling != PC_SAMPLING_OFF)
        cupti.EnableCallback(1, gpu.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                             RESOURCE(MODULE_PROFILED));
    cupti.EnableCallback(1, gpu.subscriber, (CUpti_CallbackDomain)STATE_DOMAIN, STATE_FATAL_ERROR);
    api_functions_enable(gpu.subscriber, gpu.options);
}

bool gpu_start(const struct options *options, bool inside_cuda)
{
    nvtx_start(options);
    nccl_start(options);
    if (!options->gpu)
        return false;
    gpu.options = options;
    if (!vendor_load(options->cupti) || !subscribe()) {
        note("no GPU work is recorded: %s", failure());
        failure_clear();
        return false;
    }
    bool driver_is_up = !inside_cuda && devices_are_known();
    gpu.collecting = activities_start(options, driver_is_up);
    if (!gpu.collecting)
        note("CUDA calls are recorded, but no kernels or copies: %s", failure());
    failure_clear();
    versions_record(NULL);
    pc_sampling_start(options);
    counters_start(options);
    enable_callbacks();
    atexit(drain);
    if (driver_is_up)
        on_first_context();
    streams_start();
    gpu.started = true;
    return true;
}

bool gpu_was_used(void)
{
    return gpu.has_context;
}

int gpu_attach_nvtx(const void *(*get_export_table)(uint32_t id))
{
    return nvtx_attach(get_export_table);
}

bool gpu_holds(const void *address)
{
    if (!gpu.has_context || !address)
        return false;
    api_calls_begin_own();
    bool held = device_memory_at(address);
    api_calls_end_own();
    if (held && counters_in_use)
        replay_guard_memory_is_shared();
    return held;
}

void gpu_collect(void)
{
    api_calls_begin_own();
    pthread_mutex_lock(&gpu.lock);
    if (gpu.collecting && gpu.has_context) {
        activities_collect(false);
        pc_sampling_collect();
        counters_collect();
    }
    pthread_mutex_unlock(&gpu.lock);
    api_calls_end_own();
}

void gpu_stop(void)
{
    nvtx_stop();
    nccl_stop();
    streams_stop();
    if (!gpu.started)
        return;
    bool cupti_is_up = gpu.collecting;
    int64_t launched = api_calls_launched();
    drain();
    gpu.started = false;
    if (cupti_is_up)
        cupti.Unsubscribe(gpu.subscriber);
    activities_account_for(launched);
    const char *absence = cupti_is_up && !gpu.has_context ? devices_absence() : NULL;
    if (absence)
        note("no GPU work is recorded: %s", absence);
}

void gpu_disown(void)
{
    nvtx_stop();
    nccl_stop();
    streams_stop();
    gpu.started = false;
    gpu.collecting = false;
}
