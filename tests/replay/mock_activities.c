/* CUPTI's activity interface: the tape's records, copied into ranktrace's own buffers. */
#include "script.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KINDS = 128, MAX_BUFFERS = 4096 };

struct buffer {
    uint8_t *data;
    size_t size, used;
};

static struct {
    pthread_mutex_t lock;
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    _Atomic CUpti_TimestampCallbackFunc clock;
    bool launch_times, unified_memory;
    atomic_bool enabled[MAX_KINDS], finished;
    size_t sizes[MAX_KINDS], dropped, held;
    struct buffer buffers[MAX_BUFFERS];
} mock = {.lock = PTHREAD_MUTEX_INITIALIZER};

void mock_finish_work(void)
{
    mock.finished = true;
}

uint64_t mock_now(void)
{
    CUpti_TimestampCallbackFunc clock = mock.clock;
    return clock ? clock() : 0;
}

bool mock_records_kernels(void)
{
    return mock.enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}

/* Records that were not flushed would be lost. One of CUPTI's own is, as happens on a busy GPU. */
void mock_finalize_activities(void)
{
    pthread_mutex_lock(&mock.lock);
    if (mock.held)
        abort();
    for (int kind = 0; kind < MAX_KINDS; kind++)
        mock.enabled[kind] = false;
    mock.dropped++;
    mock.request = NULL;
    mock.complete = NULL;
    mock.clock = NULL;
    mock.launch_times = mock.unified_memory = false;
    pthread_mutex_unlock(&mock.lock);
}

static struct buffer *room_for(size_t size)
{
    struct buffer *buffer = mock.held ? &mock.buffers[mock.held - 1] : NULL;
    if (buffer && buffer->used + size <= buffer->size)
        return buffer;
    size_t max_records;
    buffer = &mock.buffers[mock.held];
    *buffer = (struct buffer){0};
    mock.request(&buffer->data, &buffer->size, &max_records);
    if (buffer->size < size) {
        if (mock.enabled[CUPTI_ACTIVITY_KIND_OVERHEAD])
            abort(); /* as CUPTI 13.0 crashes */
        mock.complete(NULL, 0, buffer->data, buffer->size, 0);
        return NULL;
    }
    mock.held++;
    return buffer;
}

/* What a thief has taken does not come back. */
static void *append(const CUpti_Activity *record, size_t size)
{
    if (!mock.enabled[record->kind] || mock_fault("stolen"))
        return NULL;
    struct buffer *buffer = room_for(size);
    mock.dropped += !buffer;
    if (!buffer)
        return NULL;
    mock.sizes[record->kind] = size;
    buffer->used += size;
    return memcpy(buffer->data + buffer->used - size, record, size);
}

void mock_ask_for_buffer(void)
{
    pthread_mutex_lock(&mock.lock);
    if (mock.enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] && !mock_fault("stolen"))
        room_for(sizeof(CUpti_ActivityKernel9));
    pthread_mutex_unlock(&mock.lock);
}

void mock_activity(const void *record, size_t size)
{
    pthread_mutex_lock(&mock.lock);
    CUpti_ActivityKernel9 *copy = append(record, size);
    if (copy && copy->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !mock.launch_times)
        copy->queued = copy->submitted = CUPTI_TIMESTAMP_UNKNOWN;
    pthread_mutex_unlock(&mock.lock);
}

#define SHIFT(record)                                                                              \
    ((record)->start += mock_time_shift(), (record)->end += mock_time_shift(),                     \
     (record)->correlationId += mock_correlation_shift())

static void add_kernel(const struct tape_entry *entry)
{
    const char *name = (const char *)(tape_next(entry) + 1);
    bool spilling = strstr(name, "spilling");
    if (((const CUpti_ActivityKernel9 *)(entry + 1))->graphNodeId && mock_fault("no_graphs"))
        return;
    CUpti_ActivityKernel9 *kernel = spilling && mock_fault("withheld")
                                        ? NULL
                                        : append((const CUpti_Activity *)(entry + 1), entry->size);
    if (!kernel)
        return;
    SHIFT(kernel);
    kernel->name = name;
    if (spilling && (mock_fault("untimed") || mock_fault("in_flight")))
        kernel->start = kernel->end = 0;
    if (spilling && mock_fault("inverted"))
        kernel->end = kernel->start - 1;
    if (strstr(name, "arithmetic") && mock_fault("early"))
        kernel->start -= 2000000;
}

static void add(const struct tape_entry *entry)
{
    const CUpti_Activity *record = (const CUpti_Activity *)(entry + 1);
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        add_kernel(entry);
        return;
    }
    CUpti_Activity *copy = append(record, entry->size);
    if (copy && record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        SHIFT((CUpti_ActivityMemcpy5 *)copy);
    if (copy && record->kind == CUPTI_ACTIVITY_KIND_OVERHEAD) {
        ((CUpti_ActivityOverhead *)copy)->start += mock_time_shift();
        ((CUpti_ActivityOverhead *)copy)->end += mock_time_shift();
    }
    if (copy && record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        SHIFT((CUpti_ActivityMemset4 *)copy);
        if (mock_fault("unknown")) {
            copy->kind = CUPTI_ACTIVITY_KIND_ENVIRONMENT;
            mock.sizes[copy->kind] = entry->size;
        }
    }
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    mock_require_attached();
    pthread_mutex_lock(&mock.lock);
    if (atomic_exchange(&mock.finished, false))
        for (const struct tape_entry *entry = NULL; (entry = tape_next(entry));)
            if (entry->kind == TAPE_ACTIVITY)
                add(entry);
    /* A GPU that is never idle always has unfinished work in the latest buffer. */
    bool keeps_latest = flag == 0 && mock.held && mock_fault("never_idle");
    struct buffer latest = keeps_latest ? mock.buffers[--mock.held] : (struct buffer){0};
    /* The latest buffer first, since CUPTI promises no order. */
    while (mock.held && (flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || !mock_fault("in_flight"))) {
        const struct buffer *buffer = &mock.buffers[--mock.held];
        mock.complete(NULL, 0, buffer->data, buffer->size, buffer->used);
    }
    if (keeps_latest)
        mock.buffers[mock.held++] = latest;
    pthread_mutex_unlock(&mock.lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + mock.sizes[(*record)->kind] : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + validBufferSizeBytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)context, (void)streamId;
    *dropped = mock.dropped;
    mock.dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    mock.request = funcBufferRequested;
    mock.complete = funcBufferCompleted;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    mock_require_attached();
    if (mock_records_kernels())
        return CUPTI_ERROR_NOT_COMPATIBLE;
    mock.clock = funcTimestamp;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    mock_require_attached();
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && mock_sampler().enabled)
        return CUPTI_ERROR_NOT_COMPATIBLE;
    mock.enabled[kind] =
        mock.clock && mock.request && !mock_fault("refused") &&
        (mock.unified_memory || kind != CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    return mock.enabled[kind] ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_COMPATIBLE;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    mock_require_attached();
    pthread_mutex_lock(&mock.lock);
    mock.enabled[kind] = false;
    pthread_mutex_unlock(&mock.lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    (void)attr;
    return value && *valueSize ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityEnableLatencyTimestamps(uint8_t enable)
{
    mock.launch_times = enable;
    return CUPTI_SUCCESS;
}

/* As on a machine whose GPUs cannot reach each other. */
CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count)
{
    if (mock_fault("no_unified_memory"))
        return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
    for (uint32_t i = 0; i < count; i++)
        if (config[i].kind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD)
            return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_NON_P2P_DEVICES;
    mock.unified_memory = true;
    return CUPTI_SUCCESS;
}
