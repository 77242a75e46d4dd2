/* CUPTI's counters, by its own headers. Metrics are looked up and scheduled by the real library,
 * which needs no GPU for that, for the chip that CHIP names. The values are generated: kernels read
 * what mock_kernels_read says, take MOCK_COUNTED_NS, and every other metric is 42. It aborts where
 * a real GPU would hang or break the program. */
#include "script.h"

#if __has_include(<cupti_pmsampling.h>) && defined(REAL_CUPTI)

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_READS = 4096, SAMPLE_SIZE = 1600, GPUS = 2 };

struct image {
    size_t room, count;
    struct entry {
        uint64_t start, end, bytes;
    } entries[];
};

struct CUpti_PmSampling_Object {
    bool enabled;
    uint64_t interval, next, last_end, stopped, room, decodings;
};

static struct {
    pthread_mutex_t lock;
    struct CUpti_PmSampling_Object samplers[GPUS];
    struct entry reads[MAX_READS];
    size_t read_count;
    _Atomic(struct image *) counting;
    struct image *configured;
    atomic_bool busy;
    atomic_int profilers;
    atomic_uint_fast64_t taken_until;
} mock = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local uint64_t bytes_of_kernels;

void mock_kernels_read(uint64_t bytes)
{
    bytes_of_kernels = bytes;
}

void mock_be_busy(bool busy)
{
    mock.busy = busy;
}

void mock_await_samples(void)
{
    for (uint64_t now = mock_now(); mock.taken_until <= now;)
        usleep(1000);
}

bool mock_count_kernel(const char *name)
{
    struct entry read = {mock_now(), 0, bytes_of_kernels};
    struct image *image = mock.counting;
    pthread_mutex_lock(&mock.lock);
    if (read.bytes && mock.read_count < MAX_READS)
        mock.reads[mock.read_count++] = read;
    if (image && image->count < image->room)
        image->entries[image->count++] = read;
    pthread_mutex_unlock(&mock.lock);
    if (!image)
        return false;
    if (mock.busy || strstr(name, "nccl"))
        abort();
    printf("replayed %s\n", name);
    usleep(1000);
    return true;
}

static CUptiResult really(const char *name, void *parameters)
{
    void *library = dlopen(REAL_CUPTI, RTLD_LAZY | RTLD_LOCAL | RTLD_DEEPBIND);
    return ((CUptiResult(*)(void *))dlsym(library, name))(parameters);
}

#define HOST(name)                                                                                 \
    CUptiResult cuptiProfilerHost##name(CUpti_Profiler_Host_##name##_Params *pParams)              \
    {                                                                                              \
        return really(__func__, pParams);                                                          \
    }
HOST(GetSupportedChips)
HOST(Initialize)
HOST(Deinitialize)
HOST(GetBaseMetrics)
HOST(GetSubMetrics)
HOST(GetMetricProperties)
HOST(ConfigAddMetrics)
HOST(GetConfigImageSize)
HOST(GetConfigImage)
HOST(GetNumOfPasses)

/* Each also checks that its caller knows the size of its parameters. */
#define ENTRY(function, type)                                                                      \
    static CUptiResult do_##function(CUpti_##type##_Params *p);                                    \
    CUptiResult cupti##function(CUpti_##type##_Params *pParams)                                    \
    {                                                                                              \
        return pParams->structSize == CUpti_##type##_Params_STRUCT_SIZE                            \
                   ? do_##function(pParams)                                                        \
                   : CUPTI_ERROR_INVALID_PARAMETER;                                                \
    }                                                                                              \
    static CUptiResult do_##function(__attribute__((unused)) CUpti_##type##_Params *p)

static CUptiResult success_if(bool condition)
{
    return condition ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

static size_t size_for(size_t entries)
{
    return sizeof(struct image) + entries * SAMPLE_SIZE;
}

static CUptiResult clear(uint8_t *image, size_t size)
{
    *(struct image *)image = (struct image){.room = size / SAMPLE_SIZE};
    return CUPTI_SUCCESS;
}

ENTRY(ProfilerInitialize, Profiler_Initialize)
{
    return mock_fault("forbidden") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

ENTRY(DeviceGetChipName, Device_GetChipName)
{
    p->pChipName = getenv("CHIP") ? getenv("CHIP") : "GH100";
    return CUPTI_SUCCESS;
}

ENTRY(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues)
{
    const struct image *image = (const struct image *)p->pCounterDataImage;
    for (size_t i = 0; i < p->numMetrics; i++) {
        p->pMetricValues[i] = 42;
        if (strcmp(p->ppMetricNames[i], "dram__bytes_read.sum") == 0)
            p->pMetricValues[i] = (double)image->entries[p->rangeIndex].bytes;
        if (strcmp(p->ppMetricNames[i], "gpu__time_duration.sum") == 0)
            p->pMetricValues[i] = MOCK_COUNTED_NS;
    }
    return success_if(p->rangeIndex < image->count);
}

ENTRY(PmSamplingEnable, PmSampling_Enable)
{
    p->pPmSamplingObject = &mock.samplers[p->deviceIndex];
    if (p->pPmSamplingObject->enabled)
        return CUPTI_ERROR_INVALID_OPERATION;
    *p->pPmSamplingObject = (struct CUpti_PmSampling_Object){.enabled = true};
    return CUPTI_SUCCESS;
}

ENTRY(PmSamplingDisable, PmSampling_Disable)
{
    p->pPmSamplingObject->enabled = false;
    return CUPTI_SUCCESS;
}

/* The subscriber's clock must count nanoseconds. */
ENTRY(PmSamplingSetConfig, PmSampling_SetConfig)
{
    p->pPmSamplingObject->interval = p->samplingInterval;
    p->pPmSamplingObject->room = mock_fault("overwrite") ? 100 : UINT64_MAX;
    return success_if(p->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL &&
                      p->hwBufferAppendMode ==
                          CUPTI_PM_SAMPLING_HARDWARE_BUFFER_APPEND_MODE_KEEP_LATEST);
}

ENTRY(PmSamplingStart, PmSampling_Start)
{
    p->pPmSamplingObject->next = mock_now();
    p->pPmSamplingObject->last_end = p->pPmSamplingObject->next - 500000000;
    return CUPTI_SUCCESS;
}

ENTRY(PmSamplingStop, PmSampling_Stop)
{
    p->pPmSamplingObject->stopped = mock_now();
    return CUPTI_SUCCESS;
}

ENTRY(PmSamplingGetCounterDataSize, PmSampling_GetCounterDataSize)
{
    p->counterDataSize = size_for(p->maxSamples);
    return CUPTI_SUCCESS;
}

ENTRY(PmSamplingCounterDataImageInitialize, PmSampling_CounterDataImage_Initialize)
{
    mock.taken_until = p->pPmSamplingObject->last_end;
    return clear(p->pCounterData, p->counterDataSize);
}

static struct entry sample_from(uint64_t start, uint64_t length)
{
    struct entry sample = {start, start + length, 0};
    pthread_mutex_lock(&mock.lock);
    for (size_t i = 0; i < mock.read_count; i++)
        if (mock.reads[i].start >= sample.start && mock.reads[i].start < sample.end)
            sample.bytes += mock.reads[i].bytes;
    pthread_mutex_unlock(&mock.lock);
    return sample;
}

/* As on an H100: a sample reaches back to the last one that was decoded, or further if it is the
 * first, and those that do not fit the image are dropped. */
ENTRY(PmSamplingDecodeData, PmSampling_DecodeData)
{
    struct CUpti_PmSampling_Object *sampler = p->pPmSamplingObject;
    struct image *image = (struct image *)p->pCounterDataImage;
    p->overflow = mock_fault("overflow") || (mock_fault("late_error") && sampler->decodings++ > 0);
    if (p->overflow)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    uint64_t until = sampler->stopped ? sampler->stopped : mock_now();
    for (; sampler->next + sampler->interval <= until; sampler->next += sampler->interval) {
        if ((until - sampler->next) / sampler->interval > sampler->room)
            continue;
        struct entry sample = sample_from(sampler->next, sampler->interval);
        sample.start = sampler->last_end;
        sampler->last_end = sample.end;
        if (image->count < image->room)
            image->entries[image->count++] = sample;
    }
    return CUPTI_SUCCESS;
}

ENTRY(PmSamplingGetCounterDataInfo, PmSampling_GetCounterDataInfo)
{
    const struct image *image = (const struct image *)p->pCounterDataImage;
    p->numTotalSamples = image->room;
    p->numPopulatedSamples = p->numCompletedSamples = image->count;
    return CUPTI_SUCCESS;
}

ENTRY(PmSamplingCounterDataGetSampleInfo, PmSampling_CounterData_GetSampleInfo)
{
    const struct image *image = (const struct image *)p->pCounterDataImage;
    uint64_t shift = mock_fault("own_clock") ? UINT64_C(1) << 60 : 0;
    p->startTimestamp = image->entries[p->sampleIndex].start + shift;
    p->endTimestamp = image->entries[p->sampleIndex].end + shift;
    return CUPTI_SUCCESS;
}

/* The mock has one range profiler. */
ENTRY(RangeProfilerEnable, RangeProfiler_Enable)
{
    p->pRangeProfilerObject = (CUpti_RangeProfiler_Object *)p->ctx;
    return success_if(mock.profilers++ == 0);
}

ENTRY(RangeProfilerDisable, RangeProfiler_Disable)
{
    mock.counting = NULL;
    return success_if(mock.profilers-- == 1);
}

ENTRY(RangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize)
{
    p->counterDataSize = size_for(p->maxNumOfRanges);
    return CUPTI_SUCCESS;
}

ENTRY(RangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize)
{
    return clear(p->pCounterData, p->counterDataSize);
}

ENTRY(RangeProfilerSetConfig, RangeProfiler_SetConfig)
{
    mock.configured = (struct image *)p->pCounterDataImage;
    return success_if(p->range == CUPTI_AutoRange && p->replayMode == CUPTI_KernelReplay &&
                      p->numNestingLevels == 1 && p->targetNestingLevel == 1);
}

ENTRY(RangeProfilerStart, RangeProfiler_Start)
{
    mock.counting = mock.configured;
    return CUPTI_SUCCESS;
}

ENTRY(RangeProfilerStop, RangeProfiler_Stop)
{
    if (mock_fault("unstoppable"))
        return CUPTI_ERROR_UNKNOWN;
    mock.counting = NULL;
    return CUPTI_SUCCESS;
}

ENTRY(RangeProfilerDecodeData, RangeProfiler_DecodeData)
{
    return CUPTI_SUCCESS;
}

ENTRY(RangeProfilerGetCounterDataInfo, RangeProfiler_GetCounterDataInfo)
{
    p->numTotalRanges = ((const struct image *)p->pCounterDataImage)->count;
    return CUPTI_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
    *phEvent = (CUevent)(uintptr_t)Flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    (void)hCtx, (void)hEvent;
    if (mock_is_capturing(MOCK_CAPTURED_STREAM))
        abort();
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent)
{
    (void)hEvent;
    return mock.busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    (void)hEvent;
    return CUDA_SUCCESS;
}

#else

bool mock_count_kernel(const char *name)
{
    (void)name;
    return false;
}

#endif
