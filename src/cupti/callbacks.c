#include "cupti/callbacks.h"

#include "core/array.h"
#include "core/failure.h"
#include "core/journal.h"
#include "core/notes.h"
#include "core/switches.h"
#include "cupti/activities.h"
#include "cupti/api_calls.h"
#include "cupti/attachment.h"
#include "cupti/buffers.h"
#include "cupti/counters.h"
#include "cupti/devices.h"
#include "cupti/graphs.h"
#include "cupti/handle_cache.h"
#include "cupti/pc_sampling.h"
#include "cupti/streams.h"
#include "cupti/window_edges.h"

#include <errno.h>
#include <stdlib.h>

/* Time for the calls that had their ids before a switch to reach their callbacks. */
enum { SETTLING_NS = 20000000 };

static struct {
    const struct options *options;
    CUpti_SubscriberHandle subscriber;
    atomic_bool heard, has_context;
    /* When the switches last moved. 0 while calls are plain: CUDA is up, they and their work are
     * wanted, and no sampler has to hear of them. */
    _Atomic int64_t unsettled_at;
} callbacks = {.unsettled_at = 1};

void callbacks_unsettle(void)
{
    callbacks.unsettled_at = clock_monotonic_ns();
}

static void settle(void)
{
    int64_t since = callbacks.unsettled_at;
    if (since && callbacks.has_context && callbacks.options->pc_sampling == PC_SAMPLING_OFF &&
        !counters_in_use && clock_monotonic_ns() - since > SETTLING_NS && switch_is_on(PART_cuda) &&
        switch_is_on(PART_gpu) && edges_are_open())
        atomic_compare_exchange_strong(&callbacks.unsettled_at, &since, 0);
}

static void on_first_context(void)
{
    if (atomic_exchange(&callbacks.has_context, true))
        return;
    devices_describe();
    activities_driver_is_up(true);
    attachment_end_at_exit();
}

/* The profiler's calls lie inside the window that they open and close. */
static void obey_profiler_call(const struct api_function *function, enum switch_position position)
{
    const struct api_signature *does = &function->signature;
    if (does->role == API_PROFILER && does->kind == (position == SWITCH_ON))
        switches_set(ALL_PARTS, position, function->name);
}

static bool runs_kernels(const struct api_function *function)
{
    const struct api_signature *does = &function->signature;
    return does->role == API_LAUNCH && does->kind != LAUNCH_host_function;
}

/* Inner calls go with their outermost one. */
static void on_enter(const struct api_function *function, const CUpti_CallbackData *data)
{
    bool outermost = api_call_depth() == 0;
    /* CUPTI is being released, so the end of this call may never be heard of. */
    if (!attachment_is_usable() && outermost)
        return;
    if (outermost)
        obey_profiler_call(function, SWITCH_ON);
    unsigned on = switched_on;
    unsigned omitted = !outermost
                           ? api_call_omissions()
                           : (on & PART_cuda ? 0 : OMIT_CALL) | (on & PART_gpu ? 0 : OMIT_WORK);
    if (attachment_is_usable()) {
        if (!callbacks.has_context && data->context)
            on_first_context();
        edges_claim_id(data->correlationId, !(omitted & OMIT_WORK), outermost);
    }
    if (attachment_collects()) {
        if (runs_kernels(function))
            pc_sampling_before_launch(data);
        if (counters_in_use)
            counters_before_call(function, data, !(omitted & OMIT_CALL));
        /* The times of finished work are in the context's memory until they are collected. */
        if (function->signature.role == API_RESET)
            activities_collect(false);
    }
    if (outermost && !omitted)
        settle();
    api_call_enter_omitting(function, data, omitted);
}

/* True if that was the outermost call. */
static bool on_exit_of(const struct api_function *function, const CUpti_CallbackData *data)
{
    bool watched = api_call_depth() > 0 && !(api_call_omissions() & OMIT_WORK);
    /* A plain call has made no claim, and a later one may have closed the window before it. */
    if (watched && callbacks.unsettled_at && !switch_is_on(PART_gpu))
        edges_claim_id(data->correlationId, true, false);
    bool outermost = api_call_exit(function, data);
    if (outermost && attachment_collects()) {
        if (watched && runs_kernels(function) && function->signature.kind != LAUNCH_graph)
            activities_expect_kernel();
        activities_collect(true);
        if (runs_kernels(function))
            pc_sampling_after_launch();
    }
    if (counters_in_use)
        counters_after_call(function, data);
    if (outermost)
        obey_profiler_call(function, SWITCH_OFF);
    return outermost;
}

static __attribute__((noinline)) void on_api_call(const struct api_function *function,
                                                  const CUpti_CallbackData *data)
{
    int saved_errno = errno;
    api_calls_begin_own();
    api_call_announce();
    bool leaves_cuda = false;
    if (data->callbackSite == CUPTI_API_ENTER)
        on_enter(function, data);
    else
        leaves_cuda = on_exit_of(function, data);
    api_call_withdraw();
    if (leaves_cuda)
        attachment_release_if_due();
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
        if (attachment_collects()) {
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
        if (attachment_collects())
            pc_sampling_module_unloading();
        handle_cache_forget();
    } else if (id == RESOURCE(GRAPHNODE_CREATED)) {
        api_call_made_node(graph ? graph->node : NULL);
    } else if (graph && graph->originalNode && switch_is_on(PART_cuda)) {
        graphs_record_node(graph->node, graph->originalNode);
    }
}

static __attribute__((noinline)) void on_event(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                               const void *data)
{
    int saved_errno = errno;
    api_calls_begin_own();
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        api_call_announce();
        if (attachment_is_usable())
            on_resource(id, data);
        api_call_withdraw();
    } else {
        attachment_broke();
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
    if (!callbacks.heard || (api_calls_are_own() && !is_always_heard(domain, id)))
        return;
    const struct api_function *function = api_function(domain, id);
    if (!function) {
        if (domain == CUPTI_CB_DOMAIN_RESOURCE || (int)domain == STATE_DOMAIN)
            on_event(domain, id, data);
    } else if (callbacks.unsettled_at || function->special) {
        on_api_call(function, data);
    } else if (((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER) {
        api_call_enter(function, data);
    } else {
        on_plain_exit(function, data);
    }
}

/* A process has one subscriber. A tool that CUDA is told to load will ask later than we do, but the
 * user asked for it by name. */
bool callbacks_subscribe(const struct options *options)
{
    callbacks.options = options;
    const char *injected = getenv("CUDA_INJECTION64_PATH");
    if (injected && *injected && !strstr(injected, "libranktrace"))
        return fail("CUPTI takes one subscriber, and CUDA_INJECTION64_PATH gives it to %s",
                    injected);
    CUptiResult result = cupti.Subscribe(&callbacks.subscriber, on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return fail("CUPTI takes one subscriber, and another profiler in this process has it; run "
                    "without that one");
    const char *absence = result == CUPTI_SUCCESS ? NULL : devices_absence();
    return absence ? fail("%s", absence) : cupti_succeeded(result, "cuptiSubscribe");
}

void callbacks_enable(bool driver_is_up)
{
    CUpti_SubscriberHandle subscriber = callbacks.subscriber;
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
    if (callbacks.options->pc_sampling != PC_SAMPLING_OFF)
        cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, RESOURCE(MODULE_PROFILED));
    cupti.EnableCallback(1, subscriber, (CUpti_CallbackDomain)STATE_DOMAIN, STATE_FATAL_ERROR);
    api_functions_enable(subscriber, callbacks.options);
    if (driver_is_up && callbacks.has_context)
        activities_driver_is_up(true);
    else if (driver_is_up)
        on_first_context();
    callbacks.heard = true;
}

void callbacks_unsubscribe(void)
{
    cupti.Unsubscribe(callbacks.subscriber);
}

void callbacks_ignore(void)
{
    callbacks.heard = false;
}

bool callbacks_saw_context(void)
{
    return callbacks.has_context;
}
