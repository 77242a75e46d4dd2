#include "cupti/sampler.h"

#include "core/array.h"
#include "core/failure.h"
#include "core/journal.h"
#include "core/notes.h"
#include "cupti/cubins.h"

enum { BATCH_PCS = 2048, FINAL_PCS = 32768 };

/* CUPTI 12.4 added a launch's correlation id to the end of a PC's struct, and steps through an
 * array of them by its own size. So the layout is that of the CUPTI in the process. */
enum {
    FIRST_VERSION_WITH_LAUNCH = 22,
    LAUNCH_OFFSET = offsetof(CUpti_PCSamplingPCData, stallReason) + sizeof(void *)
};

#define STALL_PREFIX "smsp__pcsamp_warps_issue_stalled_"
#define NOT_ISSUED "_not_issued"

struct stall_reason {
    uint32_t index, text; /* text 0: a counter that is not a stall reason */
    bool not_issued;      /* counts some of its namesake's samples a second time */
};

struct sampler {
    CUcontext context;
    uint32_t device, mode;
    struct sampler_settings settings;
    size_t pc_size;
    int64_t collected; /* when samples last came without an overflow */
    bool overflowed, has_samples, discarding;
    size_t reason_count;
    struct stall_reason *reasons;
    uint32_t *indexes;
    /* CUPTI keeps `final`, and leaves in it what is left when sampling is disabled. */
    CUpti_PCSamplingData batch, final;
};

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
    if (!cupti_succeeded(cupti.PCSamplingGetNumStallReasons(&how_many),
                         "cuptiPCSamplingGetNumStallReasons"))
        return false;
    /* Without the permission some drivers succeed so far, and offer nothing. */
    if (count == 0)
        return cupti_succeeded(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, "");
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
    learnt = learnt && cupti_succeeded(cupti.PCSamplingGetStallReasons(&which),
                                       "cuptiPCSamplingGetStallReasons");
    for (size_t i = 0; learnt && i < count; i++)
        sampler->reasons[i] = describe_reason(sampler->indexes[i], names[i]);
    sampler->reason_count = count;
    free(names);
    free(texts);
    return learnt;
}

static CUpti_PCSamplingPCData *pc_at(const struct sampler *sampler, void *pcs, size_t index)
{
    return (CUpti_PCSamplingPCData *)((uint8_t *)pcs + index * sampler->pc_size);
}

/* One allocation: the PCs, then each one's counts. */
static bool make_room(const struct sampler *sampler, CUpti_PCSamplingData *data, size_t pcs)
{
    size_t reasons = sampler->reason_count;
    void *room = allocate(pcs, sampler->pc_size + reasons * sizeof(CUpti_PCSamplingStallReason));
    if (!room)
        return false;
    CUpti_PCSamplingStallReason *counts = (void *)pc_at(sampler, room, pcs);
    for (size_t i = 0; i < pcs; i++) {
        pc_at(sampler, room, i)->size = sampler->pc_size;
        pc_at(sampler, room, i)->stallReason = counts + i * reasons;
    }
    *data = (CUpti_PCSamplingData){.size = sizeof *data, .collectNumPcs = pcs, .pPcData = room};
    return true;
}

static bool configure(struct sampler *sampler)
{
    enum { ALWAYS_SET = 4 };
    const struct sampler_settings *chosen = &sampler->settings;
    bool serialized = chosen->serialized;
#define ATTRIBUTE(name) .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name
    CUpti_PCSamplingConfigurationInfo settings[ALWAYS_SET + 2] = {
        {ATTRIBUTE(STALL_REASON),
         .attributeData.stallReasonData = {sampler->reason_count, sampler->indexes}},
        {ATTRIBUTE(SAMPLING_DATA_BUFFER),
         .attributeData.samplingDataBufferData = {&sampler->final}},
        {ATTRIBUTE(COLLECTION_MODE),
         .attributeData
             .collectionModeData = {serialized ? CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED
                                               : CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}},
        {ATTRIBUTE(SAMPLING_PERIOD), .attributeData.samplingPeriodData = {chosen->period_log2}},
    };
    size_t count = ALWAYS_SET;
    if (chosen->hardware_bytes)
        settings[count++] = (CUpti_PCSamplingConfigurationInfo){
            ATTRIBUTE(HARDWARE_BUFFER_SIZE),
            .attributeData.hardwareBufferSizeData = {chosen->hardware_bytes}};
    if (chosen->scratch_bytes)
        settings[count++] = (CUpti_PCSamplingConfigurationInfo){
            ATTRIBUTE(SCRATCH_BUFFER_SIZE),
            .attributeData.scratchBufferSizeData = {chosen->scratch_bytes}};
#undef ATTRIBUTE
    CUpti_PCSamplingConfigurationInfoParams all = {CUpti_PCSamplingConfigurationInfoParamsSize,
                                                   NULL, sampler->context, count, settings};
    return cupti_succeeded(cupti.PCSamplingSetConfigurationAttribute(&all),
                           count > ALWAYS_SET
                               ? "setting RANKTRACE_PC_BUFFER and RANKTRACE_PC_SCRATCH"
                               : "cuptiPCSamplingSetConfigurationAttribute");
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

static size_t pc_size(bool serialized)
{
    uint32_t version = 0;
    cupti.GetVersion(&version);
    if (version >= FIRST_VERSION_WITH_LAUNCH)
        return LAUNCH_OFFSET + sizeof(uint64_t);
    if (serialized)
        note("serialized PC samples are not tied to their launches: that needs CUPTI 12.4");
    return LAUNCH_OFFSET;
}

struct sampler *sampler_start(CUcontext context, uint32_t device, struct sampler_settings settings)
{
    struct sampler *sampler = allocate(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    sampler->context = context;
    sampler->device = device;
    sampler->mode = journal_text(settings.serialized ? "serialized" : "continuous");
    sampler->settings = settings;
    sampler->pc_size = pc_size(settings.serialized);
    sampler->collected = clock_now();
    CUpti_PCSamplingEnableParams enable = {CUpti_PCSamplingEnableParamsSize, NULL, context};
    if (cupti_succeeded(cupti.PCSamplingEnable(&enable), "cuptiPCSamplingEnable")) {
        if (learn_reasons(sampler) && make_room(sampler, &sampler->batch, BATCH_PCS) &&
            make_room(sampler, &sampler->final, FINAL_PCS) && configure(sampler))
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
    uint32_t launch = 0;
    bool serialized = sampler->settings.serialized && sampler->pc_size > LAUNCH_OFFSET;
    if (serialized)
        memcpy(&launch, (const uint8_t *)pc + LAUNCH_OFFSET, sizeof launch);
    struct pc_sample_record record = {.device = sampler->device,
                                      .function = journal_text(pc->functionName),
                                      .offset = (int64_t)pc->pcOffset,
                                      .crc = (int64_t)pc->cubinCrc,
                                      .symbol = pc->functionIndex,
                                      .serialized = serialized,
                                      .id = launch};
    for (size_t i = 0; i < pc->stallReasonCount; i++) {
        uint32_t samples = pc->stallReason[i].samples;
        const struct stall_reason *reason =
            reason_of(sampler, pc->stallReason[i].pcSamplingStallReasonIndex);
        if (!reason || !samples)
            continue;
        record.stall = reason->text;
        record.count = reason->not_issued ? 0 : samples;
        record.not_issued = reason->not_issued ? samples : 0;
        if (!put_pc_sample(&this_lane, record) && !reason->not_issued)
            lane_lose(&this_lane, TABLE_gpu_pc_samples);
    }
}

static int64_t period(const struct sampler *sampler)
{
    return INT64_C(1) << sampler->settings.period_log2;
}

static void store(struct sampler *sampler, const CUpti_PCSamplingData *data)
{
    sampler->has_samples = sampler->has_samples || data->totalSamples;
    if (sampler->discarding)
        return;
    /* The merge tells wrapped correlation ids apart by the time. */
    if (data->totalNumPcs && sampler->settings.serialized)
        put_time(&this_lane, (struct time_record){clock_now()});
    for (size_t i = 0; i < data->totalNumPcs; i++)
        store_pc(sampler, pc_at(sampler, data->pPcData, i));
    if (data->totalSamples || data == &sampler->final)
        put_pc_sampling(&this_lane, (struct pc_sampling_record){
                                        sampler->device, sampler->mode, period(sampler),
                                        (int64_t)data->totalSamples, (int64_t)data->droppedSamples,
                                        (int64_t)data->nonUsrKernelsTotalSamples});
    loss_add(TABLE_gpu_pc_samples, LOSS_SAMPLES, (int64_t)data->droppedSamples, 0, clock_now());
    for (size_t i = 0; i < data->totalNumPcs; i++)
        cubins_record(pc_at(sampler, data->pPcData, i)->cubinCrc);
}

bool sampler_has_samples(const struct sampler *sampler)
{
    return sampler->has_samples;
}

bool sampler_overflowed(const struct sampler *sampler)
{
    return sampler->overflowed;
}

static void record_gap(const struct sampler *sampler)
{
    if (!sampler->overflowed || sampler->discarding)
        return;
    int64_t now = clock_now();
    put_time(&this_lane, (struct time_record){now});
    put_pc_overflow(&this_lane,
                    (struct pc_overflow_record){sampler->device, sampler->mode, period(sampler),
                                                sampler->collected, now});
}

static void overflow(struct sampler *sampler)
{
    sampler->overflowed = true;
    if (!sampler->discarding)
        note("PC samples have gaps: the GPU's sample buffer overflowed; raise "
             "RANKTRACE_PC_BUFFER or RANKTRACE_PC_PERIOD");
}

/* Serialized samples come a launch at a time, so only an empty batch shows that no more wait. */
static bool more_to_come(const struct sampler *sampler)
{
    return sampler->batch.totalNumPcs &&
           (sampler->batch.remainingNumPcs || sampler->settings.serialized);
}

void sampler_collect(struct sampler *sampler)
{
    CUpti_PCSamplingData *batch = &sampler->batch;
    CUpti_PCSamplingGetDataParams get = {CUpti_PCSamplingGetDataParamsSize, NULL, sampler->context,
                                         batch};
    int64_t began = clock_now();
    for (bool more = !sampler->overflowed; more; more = more_to_come(sampler)) {
        *batch = (CUpti_PCSamplingData){
            .size = sizeof *batch, .collectNumPcs = BATCH_PCS, .pPcData = batch->pPcData};
        CUptiResult result = cupti.PCSamplingGetData(&get);
        if (result == CUPTI_ERROR_OUT_OF_MEMORY || batch->hardwareBufferFull)
            overflow(sampler);
        else if (result != CUPTI_SUCCESS)
            note("PC samples are missing: cuptiPCSamplingGetData gave %s",
                 cupti_error_name(result));
        if (result != CUPTI_SUCCESS)
            break;
        store(sampler, batch);
    }
    if (!sampler->overflowed)
        sampler->collected = began;
    record_gap(sampler);
}

void sampler_keep(struct sampler *sampler, bool keep)
{
    if (sampler->discarding != keep)
        return;
    sampler_collect(sampler);
    sampler->discarding = !keep;
    if (keep)
        sampler->collected = clock_now();
}

/* If CUPTI does not let go of the buffer, it is not freed. */
void sampler_stop(struct sampler *sampler)
{
    sampler_collect(sampler);
    CUptiResult result = disable(sampler);
    if (result == CUPTI_ERROR_OUT_OF_MEMORY ||
        (result == CUPTI_SUCCESS && sampler->final.hardwareBufferFull))
        overflow(sampler);
    record_gap(sampler);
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
