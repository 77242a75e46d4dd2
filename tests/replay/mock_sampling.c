/* CUPTI's PC sampling interface: the tape's batches, one for each request, or a script's samples.
 */
#include "script.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SAMPLES = 1 << 14, SCRIPT_REASONS = 3 };

static struct {
    const struct tape_entry *at;
    bool ended;
    CUpti_PCSamplingData *final;
} mock;

static struct {
    pthread_mutex_t lock;
    struct mock_sampler sampler;
    struct mock_sample samples[MAX_SAMPLES];
    size_t count, taken;
    uint64_t dropped, non_user;
} script = {.lock = PTHREAD_MUTEX_INITIALIZER};

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *pParams)
{
    pParams->cubinCrc = 1;
    for (size_t i = 0; i < pParams->cubinSize; i++)
        pParams->cubinCrc = pParams->cubinCrc * 1000003 + ((const uint8_t *)pParams->cubin)[i];
    return CUPTI_SUCCESS;
}

uint64_t mock_show_module(CUpti_CallbackId how, const void *cubin, size_t size)
{
    CUpti_ModuleResourceData module = {.cubinSize = size, .pCubin = cubin};
    mock_callback(CUPTI_CB_DOMAIN_RESOURCE, how,
                  &(CUpti_ResourceData){mock_current_context(), {NULL}, &module});
    CUpti_GetCubinCrcParams asked = {.cubinSize = size, .cubin = cubin};
    cuptiGetCubinCrc(&asked);
    return asked.cubinCrc;
}

void mock_unload_module(void)
{
    mock_resource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, mock_current_context(), NULL, 0, 0);
    pthread_mutex_lock(&script.lock);
    script.taken = script.count;
    pthread_mutex_unlock(&script.lock);
}

static bool is_running(void)
{
    return script.sampler.enabled && !script.sampler.overflowed;
}

void mock_add_sample(struct mock_sample sample)
{
    pthread_mutex_lock(&script.lock);
    if (script.count == MAX_SAMPLES)
        abort();
    sample.launch = script.sampler.serialized ? sample.launch : 0;
    if (is_running())
        script.samples[script.count++] = sample;
    pthread_mutex_unlock(&script.lock);
}

void mock_lose_samples(uint32_t dropped, uint32_t non_user)
{
    pthread_mutex_lock(&script.lock);
    script.dropped += is_running() ? dropped : 0;
    script.non_user += is_running() ? non_user : 0;
    pthread_mutex_unlock(&script.lock);
}

void mock_overflow(void)
{
    pthread_mutex_lock(&script.lock);
    script.sampler.overflowed = script.sampler.enabled;
    pthread_mutex_unlock(&script.lock);
}

struct mock_sampler mock_sampler(void)
{
    return script.sampler;
}

/* Moves as many of the script's samples into `data` as fit. */
static void add_scripted(CUpti_PCSamplingData *data)
{
    enum { LAUNCH_OFFSET = offsetof(CUpti_PCSamplingPCData, stallReason) + sizeof(void *) };
    pthread_mutex_lock(&script.lock);
    while (script.taken < script.count && data->totalNumPcs < data->collectNumPcs) {
        struct mock_sample sample = script.samples[script.taken++];
        /* The layout is that of CUPTI 13, whatever the build's headers say. */
        uint8_t *at = (uint8_t *)data->pPcData + data->totalNumPcs++ * (LAUNCH_OFFSET + 8);
        CUpti_PCSamplingPCData *pc = (CUpti_PCSamplingPCData *)at;
        pc->cubinCrc = sample.crc;
        pc->pcOffset = sample.offset;
        pc->functionIndex = sample.symbol;
        pc->functionName = sample.function;
        pc->stallReasonCount = 1;
        pc->stallReason[0] = (CUpti_PCSamplingStallReason){sample.stall, sample.count};
        memcpy(at + LAUNCH_OFFSET, &sample.launch, sizeof sample.launch);
        data->totalSamples += sample.count;
    }
    data->remainingNumPcs = script.count - script.taken;
    data->totalSamples += script.dropped + script.non_user;
    data->droppedSamples += script.dropped;
    data->nonUsrKernelsTotalSamples += script.non_user;
    script.dropped = script.non_user = 0;
    pthread_mutex_unlock(&script.lock);
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *pParams)
{
    if (mock_fault("forbidden"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    script.sampler = (struct mock_sampler){.enabled = true};
    return pParams->ctx ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static size_t list_reasons(uint32_t *indexes, char **names)
{
    static const char *const scripted[SCRIPT_REASONS] = {"long_scoreboard", "wait", "selected"};
    size_t count = 0;
    for (; !tape_next(NULL) && count < SCRIPT_REASONS; count++) {
        if (!names)
            continue;
        indexes[count] = (uint32_t)count;
        snprintf(names[count], CUPTI_STALL_REASON_STRING_SIZE,
                 "smsp__pcsamp_warps_issue_stalled_%s", scripted[count]);
    }
    for (const struct tape_entry *entry = NULL; (entry = tape_next(entry));) {
        const struct tape_reason *reason = (const struct tape_reason *)(entry + 1);
        if (entry->kind == TAPE_REASON && names) {
            indexes[count] = reason->index;
            memcpy(names[count], reason->name, sizeof reason->name);
        }
        count += entry->kind == TAPE_REASON;
    }
    return count;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *pParams)
{
    *pParams->numStallReasons = list_reasons(NULL, NULL);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *pParams)
{
    list_reasons(pParams->stallReasonIndex, pParams->stallReasons);
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *pParams)
{
    for (size_t i = 0; i < pParams->numAttributes; i++) {
        const CUpti_PCSamplingConfigurationInfo *info = &pParams->pPCSamplingConfigurationInfo[i];
#define IS(name) (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name)
        if (IS(COLLECTION_MODE))
            script.sampler.serialized = info->attributeData.collectionModeData.collectionMode ==
                                        CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED;
        else if (IS(SAMPLING_PERIOD))
            script.sampler.period_log2 = info->attributeData.samplingPeriodData.samplingPeriod;
        else if (IS(HARDWARE_BUFFER_SIZE))
            script.sampler.hardware_bytes =
                info->attributeData.hardwareBufferSizeData.hardwareBufferSize;
        else if (IS(SCRATCH_BUFFER_SIZE))
            script.sampler.scratch_bytes =
                info->attributeData.scratchBufferSizeData.scratchBufferSize;
#undef IS
    }
    mock.final = tape_final_buffer(pParams);
    return mock.final ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

/* Adds the tape's next batch to `data`. */
static void add_batch(CUpti_PCSamplingData *data)
{
    do
        mock.at = mock.ended ? NULL : tape_next(mock.at);
    while (mock.at && mock.at->kind != TAPE_SAMPLES);
    mock.ended = !mock.at;
    if (mock.ended)
        return;
    const CUpti_PCSamplingData *batch = (const CUpti_PCSamplingData *)(mock.at + 1);
    data->totalSamples += batch->totalSamples;
    data->droppedSamples += batch->droppedSamples;
    data->nonUsrKernelsTotalSamples += batch->nonUsrKernelsTotalSamples;
    for (size_t i = 0; i < batch->totalNumPcs; i++) {
        const struct tape_entry *entry = tape_next(mock.at);
        const uint64_t *words = (const uint64_t *)(entry + 1);
        CUpti_PCSamplingPCData *pc = &data->pPcData[data->totalNumPcs++];
        pc->pcOffset = words[0];
        pc->stallReasonCount = (entry->size - sizeof *words) / sizeof *pc->stallReason;
        memcpy(pc->stallReason, words + 1, entry->size - sizeof *words);
        mock.at = tape_next(entry);
        pc->functionName = (char *)(mock.at + 1);
    }
}

static void clear(CUpti_PCSamplingData *data)
{
    *data = (CUpti_PCSamplingData){
        .size = data->size, .collectNumPcs = data->collectNumPcs, .pPcData = data->pPcData};
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *pParams)
{
    clear(pParams->pcSamplingData);
    if (script.sampler.overflowed)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    add_batch(pParams->pcSamplingData);
    add_scripted(pParams->pcSamplingData);
    return mock_fault("overflow") ? CUPTI_ERROR_OUT_OF_MEMORY : CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *pParams)
{
    (void)pParams;
    clear(mock.final);
    while (!mock.ended)
        add_batch(mock.final);
    add_scripted(mock.final);
    script.sampler = (struct mock_sampler){0};
    return CUPTI_SUCCESS;
}
