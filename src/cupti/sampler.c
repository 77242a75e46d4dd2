#include "cupti/sampler.h"

#include "core/array.h"
#include "core/failure.h"
#include "core/journal.h"
#include "core/notes.h"

/* A sample every 2^14 cycles does not slow a busy kernel. */
enum { PERIOD_LOG2 = 14, BATCH_PCS = 2048, FINAL_PCS = 32768 };

#define STALL_PREFIX "smsp__pcsamp_warps_issue_stalled_"
#define NOT_ISSUED "_not_issued"

struct stall_reason {
    uint32_t index, text; /* text 0: a counter that is not a stall reason */
    bool not_issued;      /* counts some of its namesake's samples a second time */
};

struct sampler {
    CUcontext context;
    uint32_t device, mode;
    size_t reason_count;
    struct stall_reason *reasons;
    uint32_t *indexes;
    /* CUPTI keeps `final`, and leaves in it what is left when sampling is disabled. */
    CUpti_PCSamplingData batch, final;
};

static bool succeeded(CUptiResult result, const char *function)
{
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        return fail("the driver keeps counters for administrators "
                    "(NVreg_RestrictProfilingToAdminUsers)");
    return cupti_succeeded(result, function);
}

static struct stall_reason describe_reason(uint32_t index, char *name)
{
    struct stall_reason reason = {.index = index};
    if (strncmp(name, STALL_PREFIX, strlen(STALL_PREFIX)) != 0)
        return reason;
    char *suffix = strstr(name, NOT_ISSUED);
    if (suffix)
        *suffix = 0;
    reason.not_issued = suffix != NULL;
    reason.text = journal_text(name + strlen(STALL_PREFIX));
    return reason;
}

static bool learn_reasons(struct sampler *sampler)
{
    size_t count = 0;
    CUpti_PCSamplingGetNumStallReasonsParams how_many = {
        CUpti_PCSamplingGetNumStallReasonsParamsSize, NULL, sampler->context, &count};
    if (!succeeded(cupti.PCSamplingGetNumStallReasons(&how_many),
                   "cuptiPCSamplingGetNumStallReasons"))
        return false;
    /* Without the permission some drivers succeed so far, and offer nothing. */
    if (count == 0)
        return succeeded(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, "");
    char *texts = allocate(count, CUPTI_STALL_REASON_STRING_SIZE);
    char **names = allocate(count, sizeof *names);
    sampler->indexes = allocate(count, sizeof *sampler->indexes);
    sampler->reasons = allocate(count, sizeof *sampler->reasons);
    bool learnt = texts && names && sampler->indexes && sampler->reasons;
    for (size_t i = 0; learnt && i < count; i++)
        names[i] = texts + i * CUPTI_STALL_REASON_STRING_SIZE;
    CUpti_PCSamplingGetStallReasonsParams which = {CUpti_PCSamplingGetStallReasonsParamsSize,
                                                   NULL,
                                                   sampler->context,
                                                   count,
                                                   sampler->indexes,
                                                   names};
    learnt = learnt &&
             succeeded(cupti.PCSamplingGetStallReasons(&which), "cuptiPCSamplingGetStallReasons");
    for (size_t i = 0; learnt && i < count; i++)
        sampler->reasons[i] = describe_reason(sampler->indexes[i], names[i]);
    sampler->reason_count = count;
    free(names);
    free(texts);
    return learnt;
}

/* One allocation: the PCs, then each one's counts. */
static bool make_room(CUpti_PCSamplingData *data, size_t pcs, size_t reasons)
{
    CUpti_PCSamplingPCData *room =
        allocate(pcs, sizeof *room + reasons * sizeof(CUpti_PCSamplingStallReason));
    if (!room)
        return false;
    for (size_t i = 0; i < pcs; i++) {
        room[i].size = sizeof *room;
        room[i].stallReason = (CUpti_PCSamplingStallReason *)(room + pcs) + i * reasons;
    }
    *data = (CUpti_PCSamplingData){.size = sizeof *data, .collectNumPcs = pcs, .pPcData = room};
    return true;
}

static bool configure(struct sampler *sampler, bool serialized)
{
#define ATTRIBUTE(name) .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name
    CUpti_PCSamplingConfigurationInfo settings[] = {
        {ATTRIBUTE(STALL_REASON),
         .attributeData.stallReasonData = {sampler->reason_count, sampler->indexes}},
        {ATTRIBUTE(SAMPLING_DATA_BUFFER),
         .attributeData.samplingDataBufferData = {&sampler->final}},
        {ATTRIBUTE(COLLECTION_MODE),
         .attributeData
             .collectionModeData = {serialized ? CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED
                                               : CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}},
        {ATTRIBUTE(SAMPLING_PERIOD), .attributeData.samplingPeriodData = {PERIOD_LOG2}},
    };
#undef ATTRIBUTE
    CUpti_PCSamplingConfigurationInfoParams all = {CUpti_PCSamplingConfigurationInfoParamsSize,
                                                   NULL, sampler->context, COUNT_OF(settings),
                                                   settings};
    return succeeded(cupti.PCSamplingSetConfigurationAttribute(&all),
                     "cuptiPCSamplingSetConfigurationAttribute");
}

static CUptiResult disable(const struct sampler *sampler)
{
    return cupti.PCSamplingDisable(&(CUpti_PCSamplingDisableParams){
        CUpti_PCSamplingDisableParamsSize, NULL, sampler->context});
}

static void free_sampler(struct sampler *sampler)
{
    free(sampler->batch.pPcData);
    free(sampler->final.pPcData);
    free(sampler->reasons);
    free(sampler->indexes);
    free(sampler);
}

struct sampler *sampler_start(CUcontext context, uint32_t device, bool serialized)
{
    struct sampler *sampler = allocate(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    sampler->context = context;
    sampler->device = device;
    sampler->mode = journal_text(serialized ? "serialized" : "continuous");
    CUpti_PCSamplingEnableParams enable = {CUpti_PCSamplingEnableParamsSize, NULL, context};
    if (succeeded(cupti.PCSamplingEnable(&enable), "cuptiPCSamplingEnable")) {
        if (learn_reasons(sampler) &&
            make_room(&sampler->batch, BATCH_PCS, sampler->reason_count) &&
            make_room(&sampler->final, FINAL_PCS, sampler->reason_count) &&
            configure(sampler, serialized))
            return sampler;
        disable(sampler);
    }
    free_sampler(sampler);
    return NULL;
}

static const struct stall_reason *reason_of(const struct sampler *sampler, uint32_t index)
{
    for (size_t i = 0; i < sampler->reason_count; i++)
        if (sampler->reasons[i].index == index && sampler->reasons[i].text)
            return &sampler->reasons[i];
    return NULL;
}

static void store_pc(const struct sampler *sampler, const CUpti_PCSamplingPCData *pc)
{
    uint32_t function = journal_text(pc->functionName);
    for (size_t i = 0; i < pc->stallReasonCount; i++) {
        uint32_t samples = pc->stallReason[i].samples;
        const struct stall_reason *reason =
            reason_of(sampler, pc->stallReason[i].pcSamplingStallReasonIndex);
        if (!reason || !samples)
            continue;
        struct pc_sample_record record = {sampler->device,
                                          function,
                                          (int64_t)pc->pcOffset,
                                          reason->text,
                                          reason->not_issued ? 0 : samples,
                                          reason->not_issued ? samples : 0};
        if (!put_pc_sample(&this_lane, record) && !reason->not_issued)
            lane_lose(&this_lane, TABLE_gpu_pc_samples);
    }
}

static void store(const struct sampler *sampler, const CUpti_PCSamplingData *data)
{
    for (size_t i = 0; i < data->totalNumPcs; i++)
        store_pc(sampler, &data->pPcData[i]);
    if (data->totalSamples || data == &sampler->final)
        put_pc_sampling(&this_lane, (struct pc_sampling_record){
                                        sampler->device, sampler->mode, 1 << PERIOD_LOG2,
                                        (int64_t)data->totalSamples, (int64_t)data->droppedSamples,
                                        (int64_t)data->nonUsrKernelsTotalSamples});
    loss_add(TABLE_gpu_pc_samples, LOSS_SAMPLES, (int64_t)data->droppedSamples, 0, clock_now());
}

void sampler_collect(struct sampler *sampler)
{
    CUpti_PCSamplingGetDataParams get = {CUpti_PCSamplingGetDataParamsSize, NULL, sampler->context,
                                         &sampler->batch};
    do {
        CUptiResult result = cupti.PCSamplingGetData(&get);
        if (result == CUPTI_ERROR_OUT_OF_MEMORY || sampler->batch.hardwareBufferFull)
            note("PC samples end early: the GPU's sample buffer overflowed");
        else if (result != CUPTI_SUCCESS)
            note("PC samples are missing: cuptiPCSamplingGetData gave %s",
                 cupti_error_name(result));
        if (result != CUPTI_SUCCESS)
            return;
        store(sampler, &sampler->batch);
    } while (sampler->batch.remainingNumPcs && sampler->batch.totalNumPcs);
}

/* If CUPTI does not let go of the buffer, it is not freed. */
void sampler_stop(struct sampler *sampler)
{
    sampler_collect(sampler);
    CUptiResult result = disable(sampler);
    if (result != CUPTI_SUCCESS) {
        note("the last PC samples are missing: cuptiPCSamplingDisable gave %s",
             cupti_error_name(result));
        return;
    }
    store(sampler, &sampler->final);
    if (sampler->final.remainingNumPcs)
        note("the last PC samples are missing: they are of more than %d instructions", FINAL_PCS);
    free_sampler(sampler);
}
