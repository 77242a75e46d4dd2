#include "cupti/activities.h"

#include "core/array.h"
#include "core/journal.h"
#include "cupti/buffers.h"

#include <errno.h>
#include <stdatomic.h>

/* CUPTI's own default, and how many of them it needs to keep going. */
enum { DEVICE_BUFFER_SIZE = 3200000, FEWEST_DEVICE_BUFFERS = 4 };

/* A stamp this many ticks outside the recording is not a time. */
#define STAMP_SLACK (INT64_C(1) << 31)

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

static struct {
    int64_t started;
    atomic_bool ended, gave_up_waiting;
    atomic_int_fast64_t accounted; /* kernels outside graphs that are stored or counted as lost */
} activities;

/* One buffer being decoded. Kernel names are shared between records, so each is looked up once. */
struct decoding {
    int64_t now;
    int64_t kernels;
    struct {
        const char *text;
        uint32_t id;
    } names[64];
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

static bool is_timed(const struct decoding *decoding, enum table table, uint64_t start,
                     uint64_t end)
{
    if (start != 0 && start <= end && (int64_t)start > activities.started - STAMP_SLACK &&
        end < (uint64_t)(decoding->now + STAMP_SLACK))
        return true;
    loss_add(table, activities.gave_up_waiting ? LOSS_IN_FLIGHT : LOSS_UNTIMED, 1, 0,
             decoding->now);
    return false;
}

static void lose(enum table table, uint64_t start, uint64_t end)
{
    loss_add(table, this_lane.cause, 1, (int64_t)start, (int64_t)end);
}

#define WORK(a, id)                                                                                \
    (int64_t)(a)->start, (int64_t)((a)->end - (a)->start), id, (a)->deviceId, (a)->contextId,      \
        (a)->streamId

/* Each is read by the oldest layout that has its fields; later ones only add to the end. */
static void take_kernel(struct decoding *decoding, const CUpti_ActivityKernel9 *k)
{
    decoding->kernels += k->graphNodeId == 0;
    if (!is_timed(decoding, TABLE_gpu_kernels, k->start, k->end))
        return;
    struct kernel_record record = {WORK(k, k->correlationId),
                                   text_of(decoding, k->name),
                                   k->gridX,
                                   k->gridY,
                                   k->gridZ,
                                   k->blockX,
                                   k->blockY,
                                   k->blockZ,
                                   k->registersPerThread,
                                   k->staticSharedMemory,
                                   k->dynamicSharedMemory,
                                   k->localMemoryPerThread,
                                   (int64_t)k->localMemoryTotal_v2};
    if (!put_kernel(&this_lane, record))
        lose(TABLE_gpu_kernels, k->start, k->end);
}

static void take_copy(struct decoding *decoding, struct copy_record record, uint64_t end)
{
    static const char *const names[] = {"unknown",         "host_to_device",  "device_to_host",
                                        "host_to_array",   "array_to_host",   "array_to_array",
                                        "array_to_device", "device_to_array", "device_to_device",
                                        "host_to_host",    "peer_to_peer"};
    if (!is_timed(decoding, TABLE_gpu_copies, (uint64_t)record.start, end))
        return;
    record.kind = text_of(decoding, names[(size_t)record.kind < COUNT_OF(names) ? record.kind : 0]);
    if (!put_copy(&this_lane, record))
        lose(TABLE_gpu_copies, (uint64_t)record.start, end);
}

static void take_memset(struct decoding *decoding, const CUpti_ActivityMemset4 *m)
{
    if (is_timed(decoding, TABLE_gpu_memsets, m->start, m->end) &&
        !put_memset(&this_lane,
                    (struct memset_record){WORK(m, m->correlationId), (int64_t)m->bytes, m->value}))
        lose(TABLE_gpu_memsets, m->start, m->end);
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
        take_copy(decoding,
                  (struct copy_record){WORK(copy, copy->correlationId), copy->copyKind,
                                       (int64_t)copy->bytes},
                  copy->end);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        take_copy(decoding,
                  (struct copy_record){WORK(peer, peer->correlationId), peer->copyKind,
                                       (int64_t)peer->bytes},
                  peer->end);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        take_memset(decoding, (const void *)activity);
        break;
    default:
        loss_add(TABLE_gpu_kernels, LOSS_UNKNOWN, 1, 0, decoding->now);
    }
}

static void count_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) != CUPTI_SUCCESS || !dropped)
        return;
    loss_add(TABLE_gpu_kernels, LOSS_DROPPED, (int64_t)dropped, 0, clock_now());
    activities.accounted += (int64_t)dropped;
}

static void decode(uint8_t *buffer, size_t used)
{
    struct decoding decoding = {.now = clock_now()};
    /* The merge unwraps correlation ids by the calls that were made up to this time. */
    put_time(&this_lane, (struct time_record){decoding.now});
    CUpti_Activity *activity = NULL;
    CUptiResult result;
    while ((result = cupti.ActivityGetNextRecord(buffer, used, &activity)) == CUPTI_SUCCESS)
        take(&decoding, activity);
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        loss_add(TABLE_gpu_kernels, LOSS_UNKNOWN, 1, 0, decoding.now);
    activities.accounted += decoding.kernels;
}

static void CUPTIAPI on_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                               size_t used)
{
    (void)size;
    int saved_errno = errno;
    if (!activities.ended) {
        if (used)
            decode(buffer, used);
        count_dropped(context, stream);
    }
    buffers_take_back(buffer, used);
    errno = saved_errno;
}

static uint64_t CUPTIAPI stamp(void)
{
    return (uint64_t)clock_now_fenced();
}

static void cap_device_buffers(int64_t cap)
{
    size_t size = sizeof(size_t);
    size_t each = (size_t)cap / FEWEST_DEVICE_BUFFERS;
    each = each > DEVICE_BUFFER_SIZE ? DEVICE_BUFFER_SIZE : each < 64000 ? 64000 : each / 64 * 64;
    size_t count =
        (size_t)cap / each < FEWEST_DEVICE_BUFFERS ? FEWEST_DEVICE_BUFFERS : (size_t)cap / each;
    cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, &size, &each);
    cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, &size, &count);
}

static void end(void)
{
    activities.ended = true;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        cupti.ActivityDisable(kinds[i]);
}

bool activities_start(int64_t buffer_cap)
{
    activities.started = clock_now();
    buffers_set_cap(buffer_cap);
    cap_device_buffers(buffer_cap);
    cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &(size_t){1},
                               &(uint8_t){1});
    /* The clock must be given before any kind is enabled. */
    bool started = cupti_succeeded(cupti.ActivityRegisterTimestampCallback(stamp),
                                   "cuptiActivityRegisterTimestampCallback") &&
                   cupti_succeeded(cupti.ActivityRegisterCallbacks(buffers_lend, on_buffer),
                                   "cuptiActivityRegisterCallbacks");
    for (size_t i = 0; i < COUNT_OF(kinds) && started; i++)
        started = cupti_succeeded(cupti.ActivityEnable(kinds[i]), "cuptiActivityEnable");
    if (!started)
        end();
    return started;
}

/* A plain flush gives back every buffer whose work has finished. A forced one also gives the rest,
 * without times, so it comes last. */
bool activities_drain(int64_t wait_ns)
{
    int64_t since = clock_monotonic_ns();
    while (cupti.ActivityFlushAll(0) == CUPTI_SUCCESS && buffers_lent() > 0) {
        int64_t waited = clock_monotonic_ns() - since;
        activities.gave_up_waiting = waited >= wait_ns;
        if (activities.gave_up_waiting)
            break;
        clock_sleep(waited / 8 < 10000000 ? waited / 8 : 10000000);
    }
    cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    count_dropped(NULL, 0);
    end();
    return !activities.gave_up_waiting;
}

void activities_account_for(int64_t launched)
{
    loss_add(TABLE_gpu_kernels, activities.gave_up_waiting ? LOSS_IN_FLIGHT : LOSS_UNREPORTED,
             launched - activities.accounted, 0, clock_now());
}
