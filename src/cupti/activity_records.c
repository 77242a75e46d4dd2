#include "cupti/activity_records.h"

#include "core/array.h"
#include "core/hash.h"
#include "core/journal.h"
#include "core/switches.h"
#include "cupti/counters.h"
#include "cupti/occupancy.h"
#include "cupti/record_prefetch.h"
#include "cupti/vendor.h"
#include "cupti/window_edges.h"

/* A stamp this many ticks outside the recording is not a time. */
#define STAMP_SLACK (INT64_C(1) << 31)

/* One buffer being decoded. Kernel names are shared between records, so each is looked up once. */
struct decoding {
    int64_t since, now;
    enum loss_cause untimed;
    struct decoded found;
    struct {
        const char *text;
        uint32_t id;
    } names[128];
    struct occupancy_cache occupancy;
};

static uint32_t text_of(struct decoding *decoding, const char *text)
{
    size_t slot = hash_mix(0, (uintptr_t)text) % COUNT_OF(decoding->names);
    if (decoding->names[slot].text != text) {
        decoding->names[slot].text = text;
        decoding->names[slot].id = journal_text(text);
    }
    return decoding->names[slot].id;
}

/* The first word stands for every value that has none. */
#define WORD_OF(decoding, words, value)                                                            \
    text_of(decoding, (words)[(size_t)(value) < COUNT_OF(words) ? (size_t)(value) : 0])

static const char *const memory_kinds[] = {"unknown",       "pageable",      "pinned",
                                           "device",        "array",         "managed",
                                           "device_static", "managed_static"};

static bool is_time(const struct decoding *decoding, uint64_t stamp)
{
    return stamp != 0 && (int64_t)stamp > decoding->since - STAMP_SLACK &&
           stamp < (uint64_t)(decoding->now + STAMP_SLACK);
}

static bool is_timed(const struct decoding *decoding, enum table table, uint64_t start,
                     uint64_t end)
{
    if (start <= end && is_time(decoding, start) && is_time(decoding, end))
        return true;
    loss_add(table, decoding->untimed, 1, 0, decoding->now);
    return false;
}

static void lose(enum table table, uint64_t start, uint64_t end)
{
    loss_add(table, this_lane.cause, 1, (int64_t)start, (int64_t)end);
}

static int64_t relative(const struct decoding *decoding, uint64_t stamp, uint64_t start)
{
    return is_time(decoding, stamp) ? (int64_t)(stamp - start) - (stamp == start) : 0;
}

#define WORK(a)                                                                                    \
    (int64_t)(a)->start, (int64_t)((a)->end - (a)->start), (a)->correlationId, (a)->deviceId,      \
        (a)->contextId, (a)->streamId, (a)->graphId, (int64_t)(a)->graphNodeId

/* Each is read by the oldest layout that has its fields; later ones only add to the end. */
static void take_kernel(struct decoding *decoding, const CUpti_ActivityKernel9 *k)
{
    decoding->found.kernels += k->graphNodeId == 0;
    if (counters_in_use && counters_replayed(k->correlationId)) {
        loss_add(TABLE_gpu_kernels, LOSS_REPLAYED, 1, 0, decoding->now);
        return;
    }
    if (!is_timed(decoding, TABLE_gpu_kernels, k->start, k->end))
        return;
    struct kernel_demand demand = {
        (int32_t)k->deviceId,
        (int32_t)((uint32_t)k->blockX * (uint32_t)k->blockY * (uint32_t)k->blockZ),
        k->registersPerThread,
        k->staticSharedMemory,
        k->dynamicSharedMemory,
        k->isSharedMemoryCarveoutRequested ? k->sharedMemoryCarveoutRequested : -1};
    struct kernel_record record = {WORK(k),
                                   text_of(decoding, k->name),
                                   k->gridX,
                                   k->gridY,
                                   k->gridZ,
                                   k->blockX,
                                   k->blockY,
                                   k->blockZ,
                                   k->clusterX,
                                   k->clusterY,
                                   k->clusterZ,
                                   k->registersPerThread,
                                   k->staticSharedMemory,
                                   k->dynamicSharedMemory,
                                   k->localMemoryPerThread,
                                   (int64_t)k->localMemoryTotal_v2,
                                   occupancy_blocks(&decoding->occupancy, &demand),
                                   relative(decoding, k->queued, k->start),
                                   relative(decoding, k->submitted, k->start)};
    if (!put_kernel(&this_lane, record))
        lose(TABLE_gpu_kernels, k->start, k->end);
}

#define COPY(a, from, to)                                                                          \
    (struct copy_record)                                                                           \
    {                                                                                              \
        WORK(a), (a)->copyKind, (int64_t)(a)->bytes, (a)->srcKind, (a)->dstKind, from, to          \
    }

static void take_copy(struct decoding *decoding, struct copy_record record, uint64_t end)
{
    static const char *const kinds[] = {"unknown",         "host_to_device",  "device_to_host",
                                        "host_to_array",   "array_to_host",   "array_to_array",
                                        "array_to_device", "device_to_array", "device_to_device",
                                        "host_to_host",    "peer_to_peer"};
    if (!is_timed(decoding, TABLE_gpu_copies, (uint64_t)record.start, end))
        return;
    record.kind = WORD_OF(decoding, kinds, record.kind);
    record.source_memory = WORD_OF(decoding, memory_kinds, record.source_memory);
    record.destination_memory = WORD_OF(decoding, memory_kinds, record.destination_memory);
    if (!put_copy(&this_lane, record))
        lose(TABLE_gpu_copies, (uint64_t)record.start, end);
}

static void take_memset(struct decoding *decoding, const CUpti_ActivityMemset4 *m)
{
    struct memset_record record = {WORK(m), (int64_t)m->bytes, m->value,
                                   WORD_OF(decoding, memory_kinds, m->memoryKind)};
    if (is_timed(decoding, TABLE_gpu_memsets, m->start, m->end) && !put_memset(&this_lane, record))
        lose(TABLE_gpu_memsets, m->start, m->end);
}

static void take_unified_memory(struct decoding *decoding,
                                const CUpti_ActivityUnifiedMemoryCounter2 *u)
{
    static const char *const kinds[] = {"unknown",   "host_to_device", "device_to_host",
                                        "cpu_fault", "gpu_fault",      "unknown",
                                        "unknown",   "unknown",        "device_to_device"};
    static const char *const causes[] = {"",         "user",     "coherence",
                                         "prefetch", "eviction", "access_counters"};
    static const char *const accesses[] = {"", "read", "write", "atomic", "prefetch"};
    struct unified_memory_record record = {.start = (int64_t)u->start,
                                           .duration = (int64_t)(u->end - u->start),
                                           .device = u->srcId,
                                           .kind = WORD_OF(decoding, kinds, u->counterKind),
                                           .address = (int64_t)u->address};
    if (u->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT) {
        record.duration = 0;
        record.device = -1;
        record.count = 1;
    } else if (u->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT) {
        record.cause = WORD_OF(decoding, accesses, u->flags);
        record.count = (int64_t)u->value;
    } else {
        if (u->counterKind != CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH)
            record.device = u->dstId;
        record.cause = WORD_OF(decoding, causes, u->flags);
        record.bytes = (int64_t)u->value;
    }
    uint64_t end = u->start + (uint64_t)record.duration;
    if (is_timed(decoding, TABLE_gpu_unified_memory, u->start, end) &&
        !put_unified_memory(&this_lane, record))
        lose(TABLE_gpu_unified_memory, u->start, end);
}

/* The kinds after the compiler's are multiples of 65536. */
static void take_overhead(struct decoding *decoding, const CUpti_ActivityOverhead *o)
{
    static const char *const kinds[] = {
        "unknown",          "buffer_flush",        "instrumentation", "resource", "module_loading",
        "function_loading", "command_buffer_full", "buffer_request",  "resource"};
    uint32_t kind = o->overheadKind == CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER
                        ? text_of(decoding, "compiler")
                        : WORD_OF(decoding, kinds, (uint32_t)o->overheadKind >> 16);
    struct overhead_record record = {(int64_t)o->start, (int64_t)(o->end - o->start), kind};
    if (is_timed(decoding, TABLE_gpu_overhead, o->start, o->end) &&
        !put_overhead(&this_lane, record))
        lose(TABLE_gpu_overhead, o->start, o->end);
}

static bool is_in_window(const struct decoding *decoding, uint64_t start, uint64_t end)
{
    int64_t first = is_time(decoding, start) ? (int64_t)start : decoding->now;
    return edges_hold_span(PART_gpu, first, is_time(decoding, end) ? (int64_t)end : first);
}

static bool is_wanted(const struct decoding *decoding, const void *activity)
{
    const CUpti_ActivityUnifiedMemoryCounter2 *memory = activity;
    const CUpti_ActivityOverhead *overhead = activity;
    switch (((const CUpti_Activity *)activity)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    case CUPTI_ACTIVITY_KIND_KERNEL:
        return edges_hold_id(((const CUpti_ActivityKernel9 *)activity)->correlationId);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return edges_hold_id(((const CUpti_ActivityMemcpy5 *)activity)->correlationId);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return edges_hold_id(((const CUpti_ActivityMemcpyPtoP4 *)activity)->correlationId);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return edges_hold_id(((const CUpti_ActivityMemset4 *)activity)->correlationId);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return is_in_window(decoding, memory->start, memory->end);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return is_in_window(decoding, overhead->start, overhead->end);
    default:
        return switch_is_on(PART_gpu);
    }
}

static void take(struct decoding *decoding, const CUpti_Activity *activity)
{
    const CUpti_ActivityMemcpy5 *copy = (const void *)activity;
    const CUpti_ActivityMemcpyPtoP4 *peer = (const void *)activity;
    switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    case CUPTI_ACTIVITY_KIND_KERNEL:
        take_kernel(decoding, (const void *)activity);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        take_copy(decoding, COPY(copy, -1, -1), copy->end);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        take_copy(decoding, COPY(peer, peer->srcDeviceId, peer->dstDeviceId), peer->end);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        take_memset(decoding, (const void *)activity);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        take_unified_memory(decoding, (const void *)activity);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        take_overhead(decoding, (const void *)activity);
        break;
    /* Another profiler in the process may ask for these. They hold nothing that a trace lacks. */
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
        break;
    default:
        loss_add(TABLE_gpu_kernels, LOSS_UNKNOWN, 1, 0, decoding->now);
    }
}

struct decoded activity_records_decode(uint8_t *buffer, size_t used, int64_t since,
                                       enum loss_cause untimed)
{
    struct decoding decoding = {.since = since, .now = clock_now(), .untimed = untimed};
    CUpti_Activity *activity = NULL;
    CUptiResult result;
    for (const CUpti_Activity *last = NULL;
         (result = cupti.ActivityGetNextRecord(buffer, used, &activity)) == CUPTI_SUCCESS;
         last = activity) {
        if (last)
            record_prefetch_learn(last, activity);
        if (!is_wanted(&decoding, activity))
            continue;
        /* The merge unwraps correlation ids by the calls that were made up to this time. */
        if (!decoding.found.any_wanted)
            put_time(&this_lane, (struct time_record){decoding.now});
        decoding.found.any_wanted = true;
        take(&decoding, activity);
    }
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        loss_add(TABLE_gpu_kernels, LOSS_UNKNOWN, 1, 0, decoding.now);
    return decoding.found;
}
