/* CUPTI's PC sampling interface: the tape's batches, one for each request. */
#include "mock.h"

#include <string.h>

static struct {
    const struct tape_entry *at;
    bool ended;
    CUpti_PCSamplingData *final;
} mock;

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *pParams)
{
    if (mock_fault("forbidden"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    return pParams->ctx ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static size_t list_reasons(uint32_t *indexes, char **names)
{
    size_t count = 0;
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
    add_batch(pParams->pcSamplingData);
    return mock_fault("overflow") ? CUPTI_ERROR_OUT_OF_MEMORY : CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *pParams)
{
    (void)pParams;
    clear(mock.final);
    while (!mock.ended)
        add_batch(mock.final);
    return CUPTI_SUCCESS;
}
