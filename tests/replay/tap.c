/* Records a tape: stands between ranktrace and the real CUPTI, which it links for whatever it does
 * not define itself. README.md in this folder has the command. */
#include "tape.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static struct {
    pthread_mutex_t lock;
    FILE *file;
    CUpti_CallbackFunc callback;
    CUpti_BuffersCallbackCompleteFunc completed;
    CUpti_TimestampCallbackFunc stamp;
    const CUpti_PCSamplingData *final_samples;
} tap = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Their size is not known, and the caller's stack lies behind them. */
static void describe_parameters(const CUpti_CallbackData *call, struct tape_callback *entry)
{
    if (strstr(entry->name, "LaunchKernel") && call->symbolName)
        snprintf(entry->symbol, sizeof entry->symbol, "%s", call->symbolName);
    if (call->functionParams)
        memcpy(entry->parameters, call->functionParams, sizeof entry->parameters);
    if (call->callbackSite == CUPTI_API_EXIT && !entry->result && entry->parameters[0])
        memcpy(entry->output, (const void *)entry->parameters[0], tape_output_size(entry->name));
}

static void describe_resource(const CUpti_ResourceData *resource, struct tape_callback *entry)
{
    const CUpti_GraphData *graph = resource->resourceDescriptor;
    if (entry->id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        cuptiGetGraphNodeId(graph->originalNode, &entry->original);
    if (entry->id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED ||
        entry->id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED)
        cuptiGetGraphNodeId(graph->node, &entry->node);
    if (entry->id == CUPTI_CBID_RESOURCE_STREAM_CREATED ||
        entry->id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING)
        entry->node = (uintptr_t)resource->resourceHandle.stream;
}

static void on_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    struct tape_callback entry = {.time = tap.stamp(), .domain = domain, .id = id};
    const CUpti_CallbackData *call = data;
    const char *name = NULL;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        cuptiGetCallbackName(domain, id, &name);
        snprintf(entry.name, sizeof entry.name, "%s", name);
        entry.site = call->callbackSite;
        entry.correlation = call->correlationId;
        entry.context = call->contextUid;
        entry.has_context = call->context != NULL;
        if (call->callbackSite == CUPTI_API_EXIT)
            entry.result = *(const int *)call->functionReturnValue;
        describe_parameters(call, &entry);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE && data) {
        describe_resource(data, &entry);
    }
    pthread_mutex_lock(&tap.lock);
    tape_put(tap.file, TAPE_CALLBACK, &entry, sizeof entry);
    pthread_mutex_unlock(&tap.lock);
    tap.callback(user, domain, id, data);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    const char *path = getenv("TAPE");
    tap.file = path ? fopen(path, "wb") : NULL;
    tap.callback = callback;
    return tap.file ? REAL(cuptiSubscribe)(subscriber, on_callback, userdata) : CUPTI_ERROR_UNKNOWN;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t *streamId)
{
    CUptiResult result = REAL(cuptiGetStreamIdEx)(context, stream, perThreadStream, streamId);
    struct tape_stream answer = {(uintptr_t)stream, perThreadStream, *streamId};
    pthread_mutex_lock(&tap.lock);
    if (result == CUPTI_SUCCESS)
        tape_put(tap.file, TAPE_STREAM, &answer, sizeof answer);
    pthread_mutex_unlock(&tap.lock);
    return result;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    tap.stamp = funcTimestamp;
    return REAL(cuptiActivityRegisterTimestampCallback)(funcTimestamp);
}

static void on_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    pthread_mutex_lock(&tap.lock);
    CUpti_Activity *next = NULL;
    for (int more = cuptiActivityGetNextRecord(buffer, used, &next) == CUPTI_SUCCESS; more;) {
        const CUpti_Activity *record = next;
        more = cuptiActivityGetNextRecord(buffer, used, &next) == CUPTI_SUCCESS;
        tape_put(tap.file, TAPE_ACTIVITY, record,
                 (size_t)((more ? (uint8_t *)next : buffer + used) - (uint8_t *)record));
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
            const char *name = ((const CUpti_ActivityKernel9 *)record)->name;
            tape_put(tap.file, TAPE_NAME, name, strlen(name) + 1);
        }
    }
    tape_put(tap.file, TAPE_DELIVERY, "", 0);
    pthread_mutex_unlock(&tap.lock);
    tap.completed(context, stream, buffer, size, used);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    tap.completed = funcBufferCompleted;
    return REAL(cuptiActivityRegisterCallbacks)(funcBufferRequested, on_buffer);
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *pParams)
{
    CUptiResult result = REAL(cuptiPCSamplingGetStallReasons)(pParams);
    pthread_mutex_lock(&tap.lock);
    for (size_t i = 0; result == CUPTI_SUCCESS && i < pParams->numStallReasons; i++) {
        struct tape_reason reason = {.index = pParams->stallReasonIndex[i]};
        snprintf(reason.name, sizeof reason.name, "%s", pParams->stallReasons[i]);
        tape_put(tap.file, TAPE_REASON, &reason, sizeof reason);
    }
    pthread_mutex_unlock(&tap.lock);
    return result;
}

static CUptiResult put_samples(CUptiResult result, const CUpti_PCSamplingData *data)
{
    if (result != CUPTI_SUCCESS)
        return result;
    pthread_mutex_lock(&tap.lock);
    tape_put(tap.file, TAPE_SAMPLES, data, sizeof *data);
    for (size_t i = 0; i < data->totalNumPcs; i++) {
        const CUpti_PCSamplingPCData *pc = &data->pPcData[i];
        uint64_t words[256] = {pc->pcOffset};
        size_t size = pc->stallReasonCount * sizeof *pc->stallReason;
        memcpy(words + 1, pc->stallReason, size);
        tape_put(tap.file, TAPE_PC, words, sizeof *words + size);
        tape_put(tap.file, TAPE_NAME, pc->functionName, strlen(pc->functionName) + 1);
    }
    pthread_mutex_unlock(&tap.lock);
    return result;
}

CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *pParams)
{
    tap.final_samples = tape_final_buffer(pParams);
    return REAL(cuptiPCSamplingSetConfigurationAttribute)(pParams);
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *pParams)
{
    return put_samples(REAL(cuptiPCSamplingGetData)(pParams), pParams->pcSamplingData);
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *pParams)
{
    return put_samples(REAL(cuptiPCSamplingDisable)(pParams), tap.final_samples);
}
