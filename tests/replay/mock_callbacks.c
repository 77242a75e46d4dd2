/* The tape, and CUPTI's callback interface. */
#include "callback_names.h"
#include "script.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TAPE = 1 << 22, DOMAINS = 8, MAX_IDS = 2048 };

static struct {
    uint64_t words[MAX_TAPE / 8];
    size_t size;
    uint64_t time_shift;
    _Atomic CUpti_CallbackFunc callback;
    atomic_bool enabled[DOMAINS][MAX_IDS], finalized;
} mock;

static _Thread_local bool in_exit_callback;

bool mock_fault(const char *name)
{
    const char *fault = getenv("FAULT");
    return fault && strcmp(fault, name) == 0;
}

__attribute__((constructor)) static void load_tape(void)
{
    const char *path = getenv("TAPE");
    if (!path)
        return;
    FILE *file = fopen(path, "rb");
    if (!file)
        abort();
    mock.size = fread(mock.words, 1, sizeof mock.words, file);
    fclose(file);
}

const struct tape_entry *tape_next(const struct tape_entry *entry)
{
    const char *begin = (const char *)mock.words;
    const char *next = entry ? (const char *)(entry + 1) + tape_padded(entry->size) : begin;
    return next < begin + mock.size ? (const struct tape_entry *)next : NULL;
}

static const struct tape_callback *next_callback(const struct tape_callback *after)
{
    const struct tape_entry *entry = after ? (const struct tape_entry *)after - 1 : NULL;
    do
        entry = tape_next(entry);
    while (entry && entry->kind != TAPE_CALLBACK);
    return entry ? (const struct tape_callback *)(entry + 1) : NULL;
}

uint64_t mock_time_shift(void)
{
    return mock.time_shift;
}

/* To wrap, the id of the first graph launch becomes 0. */
uint32_t mock_correlation_shift(void)
{
    for (const struct tape_callback *at = NULL; mock_fault("wrap") && (at = next_callback(at));)
        if (strstr(at->name, "GraphLaunch"))
            return -at->correlation;
    return 0;
}

void mock_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_CallbackFunc callback = mock.callback;
    if (!callback || !mock.enabled[domain][id])
        return;
    bool before = in_exit_callback;
    in_exit_callback =
        (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) &&
        ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_EXIT;
    callback(NULL, domain, id, data);
    in_exit_callback = before;
}

bool mock_is_attached(void)
{
    return !mock.finalized;
}

void mock_require_attached(void)
{
    if (mock.finalized)
        abort();
}

CUptiResult cuptiFinalize(void)
{
    mock_require_attached();
    if (!in_exit_callback || mock_sampler().enabled)
        abort();
    mock.finalized = true;
    mock.callback = NULL;
    for (int domain = 0; domain < DOMAINS; domain++)
        for (int id = 0; id < MAX_IDS; id++)
            mock.enabled[domain][id] = false;
    mock_finalize_activities();
    mock_finalize_script();
    return CUPTI_SUCCESS;
}

static void make_callback(const struct tape_callback *entry)
{
    struct tape_callback copy = *entry;
    if (tape_output_size(copy.name))
        copy.parameters[0] = (uintptr_t)copy.output;
    if (strstr(copy.name, "Launch"))
        mock_ask_for_buffer();
    CUpti_GraphData graph = {.node = (CUgraphNode)copy.node,
                             .originalNode = (CUgraphNode)copy.original};
    CUpti_ResourceData resource = {mock_context(1), {(CUstream)copy.node}, &graph};
    CUpti_CallbackData call = {
        .callbackSite = copy.site,
        .functionName = entry->name,
        .functionParams = copy.parameters,
        .functionReturnValue = &copy.result,
        .symbolName = copy.symbol,
        .context = copy.has_context ? mock_context(1) : NULL,
        .contextUid = copy.context,
        .correlationId = copy.correlation + mock_correlation_shift(),
    };
    mock_callback(copy.domain, copy.id,
                  copy.domain == CUPTI_CB_DOMAIN_RESOURCE ? (void *)&resource : (void *)&call);
}

/* The early headers of CUDA 12 lack these names. */
#define STATE_DOMAIN ((CUpti_CallbackDomain)6)
enum { STATE_FATAL_ERROR = 1 };

uint64_t mock_play(uint64_t now, void (*set_clock)(uint64_t time))
{
    mock.time_shift = now - next_callback(NULL)->time;
    for (const struct tape_callback *at = NULL; (at = next_callback(at));) {
        set_clock(now = at->time + mock.time_shift);
        make_callback(at);
    }
    set_clock(0);
    if (mock_fault("fatal"))
        mock.callback(NULL, STATE_DOMAIN, STATE_FATAL_ERROR, &(CUptiResult){CUPTI_ERROR_HARDWARE});
    return now;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    (void)subscriber, (void)userdata;
    if (mock_fault("subscribed") || mock.callback)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    mock.finalized = false;
    mock.callback = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    (void)subscriber;
    mock_require_attached();
    mock.callback = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    (void)subscriber;
    mock_require_attached();
    mock.enabled[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

/* The tape's CUPTI may be newer than the build's headers. */
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    static const char *const names[DOMAINS][MAX_IDS] = {
#define N(api, function)                                                                           \
    [CUPTI_CB_DOMAIN_##api##_API][CUPTI_##api##_TRACE_CBID_##function] = #function,
        CALLBACK_NAMES(N)
#undef N
            [CUPTI_CB_DOMAIN_RUNTIME_API][MOCK_FUTURE_ID] = "cudaMemcpy_v99000"};
    *name = cbid < MAX_IDS ? names[domain][cbid] : NULL;
    for (const struct tape_callback *at = NULL; (at = next_callback(at));)
        if (at->domain == domain && at->id == cbid)
            *name = at->name;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    *str = result == CUPTI_ERROR_HARDWARE ? "CUPTI_ERROR_HARDWARE" : "another error";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    mock_require_attached();
    *version = 130001;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *contextId)
{
    mock_require_attached();
    *contextId = (uint32_t)(uintptr_t)context;
    return context ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CONTEXT;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    mock_require_attached();
    *deviceId = mock_device_of(context);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t *streamId)
{
    mock_require_attached();
    for (const struct tape_entry *entry = NULL; (entry = tape_next(entry));) {
        const struct tape_stream *answer = (const struct tape_stream *)(entry + 1);
        if (entry->kind == TAPE_STREAM && answer->handle == (uintptr_t)stream &&
            answer->per_thread == perThreadStream) {
            *streamId = answer->id;
            return CUPTI_SUCCESS;
        }
    }
    *streamId = mock_stream_id(perThreadStream && !stream ? CU_STREAM_PER_THREAD : stream);
    return !stream || mock_context_of(stream) == context ? CUPTI_SUCCESS
                                                         : CUPTI_ERROR_INVALID_STREAM;
}

/* A node's handle is its id. */
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
    mock_require_attached();
    *nodeId = (uintptr_t)node;
    return CUPTI_SUCCESS;
}
