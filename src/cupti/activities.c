#include "cupti/activities.h"

#include "core/array.h"
#include "core/clock.h"
#include "core/journal.h"
#include "core/notes.h"
#include "core/switches.h"
#include "cupti/activity_records.h"
#include "cupti/api_calls.h"
#include "cupti/buffers.h"

#include <errno.h>
#include <stdatomic.h>

/* CUPTI's own default, and how many of them it needs to keep going. */
enum { DEVICE_BUFFER_SIZE = 3200000, FEWEST_DEVICE_BUFFERS = 4 };

/* This CUPTI may deadlock when the records of kernels are turned off under load. */
enum { VERSION_THAT_CANNOT_REST = 130000 };

enum { SETTLING_NS = 10000000 };

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

static struct {
    int64_t started;
    bool resting;
    atomic_bool wanted_lately; /* the last buffer held work of a window */
    atomic_bool ended, gave_up_waiting;
    atomic_bool unified_memory_wanted, unified_memory_on;
    atomic_bool buffers_taken, overhead_on;
    atomic_int_fast64_t launched_without_buffer;
    atomic_int_fast64_t accounted; /* kernels outside graphs that are stored or counted as lost */
} activities;

static bool has_all_kernels(void)
{
    return activities.accounted >= api_calls_launched();
}

/* CUPTI does not say whose records they were. In a pause they count while a window's are due. */
static void count_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) != CUPTI_SUCCESS || !dropped)
        return;
    if (!activities.wanted_lately && !switch_is_on(PART_gpu) && has_all_kernels())
        return;
    loss_add(TABLE_gpu_kernels, LOSS_DROPPED, (int64_t)dropped, 0, clock_now());
    activities.accounted += (int64_t)dropped;
}

static void CUPTIAPI on_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                               size_t used)
{
    int saved_errno = errno;
    if (!activities.ended) {
        if (used) {
            struct decoded found =
                activity_records_decode(buffer, used, activities.started,
                                        activities.gave_up_waiting ? LOSS_IN_FLIGHT : LOSS_UNTIMED);
            activities.accounted += found.kernels;
            activities.wanted_lately = found.any_wanted;
        }
        count_dropped(context, stream);
    }
    buffers_take_back(buffer, size, used);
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

static void end_unified_memory(void)
{
    if (atomic_exchange(&activities.unified_memory_on, false))
        cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

void activities_rest(bool for_good)
{
    uint32_t version = 0;
    cupti.GetVersion(&version);
    if (for_good)
        end_unified_memory();
    if (activities.resting || (!for_good && version == VERSION_THAT_CANNOT_REST))
        return;
    activities.resting = true;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        cupti.ActivityDisable(kinds[i]);
}

static bool enable_kinds(void)
{
    activities.resting = false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!cupti_succeeded(cupti.ActivityEnable(kinds[i]), "cuptiActivityEnable"))
            return false;
    return true;
}

void activities_wake(void)
{
    if (activities.resting && !enable_kinds())
        note_failure("GPU work is missing after a pause");
}

static void end(void)
{
    activities.ended = true;
    activities_rest(true);
}

static void ask_for_overhead(void)
{
    CUptiResult result = cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_OVERHEAD);
    activities.overhead_on = result == CUPTI_SUCCESS;
    if (result != CUPTI_SUCCESS) {
        buffers_make_cap_firm();
        note("CUPTI's own overhead is not recorded: CUPTI gave %s", cupti_error_name(result));
    }
}

static bool end_overhead(void)
{
    bool was_on = atomic_exchange(&activities.overhead_on, false);
    if (was_on && cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_OVERHEAD) == CUPTI_SUCCESS)
        buffers_make_cap_firm();
    return was_on;
}

static void ask_for_launch_times(bool driver_was_up, bool again)
{
    CUptiResult result = driver_was_up ? CUPTI_SUCCESS : cupti.ActivityEnableLatencyTimestamps(1);
    if (again)
        note("kernels may have no queued and submitted times after a detach");
    else if (driver_was_up)
        note("kernels have no queued and submitted times: CUDA was running before the recording "
             "began; start the program with ranktrace run");
    else if (result != CUPTI_SUCCESS)
        note("kernels have no queued and submitted times: CUPTI gave %s", cupti_error_name(result));
}

bool activities_start(const struct options *options, bool driver_was_up)
{
    int64_t buffer_cap = options->gpu_buffer;
    bool again = activities.started != 0;
    if (!again)
        activities.started = clock_now();
    activities.ended = activities.gave_up_waiting = activities.wanted_lately = false;
    buffers_set_cap(buffer_cap);
    cap_device_buffers(buffer_cap);
    cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &(size_t){1},
                               &(uint8_t){1});
    /* The clock must be given before any kind is enabled. */
    bool started = cupti_succeeded(cupti.ActivityRegisterTimestampCallback(stamp),
                                   "cuptiActivityRegisterTimestampCallback") &&
                   cupti_succeeded(cupti.ActivityRegisterCallbacks(buffers_lend, on_buffer),
                                   "cuptiActivityRegisterCallbacks");
    if (started && options->launch_times)
        ask_for_launch_times(driver_was_up, again);
    started = started && enable_kinds();
    if (started)
        ask_for_overhead();
    else
        end();
    activities.unified_memory_wanted = started && options->unified_memory;
    return started;
}

void activities_settle(void)
{
    clock_sleep(SETTLING_NS);
    count_dropped(NULL, 0);
}

/* GPUs that cannot reach each other have no migrations between them, and refuse to count those. */
static CUptiResult enable_unified_memory(void)
{
#define COUNTER(name)                                                                              \
    {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,                              \
     CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name, 0, 1}
    CUpti_ActivityUnifiedMemoryCounterConfig counters[] = {
        COUNTER(BYTES_TRANSFER_HTOD), COUNTER(BYTES_TRANSFER_DTOH), COUNTER(CPU_PAGE_FAULT_COUNT),
        COUNTER(GPU_PAGE_FAULT), COUNTER(BYTES_TRANSFER_DTOD)};
#undef COUNTER
    CUptiResult result = cupti.ActivityConfigureUnifiedMemoryCounter(counters, COUNT_OF(counters));
    if (result != CUPTI_SUCCESS)
        result = cupti.ActivityConfigureUnifiedMemoryCounter(counters, COUNT_OF(counters) - 1);
    return result == CUPTI_SUCCESS
               ? cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
               : result;
}

void activities_driver_is_up(bool last_chance)
{
    if (!atomic_exchange(&activities.unified_memory_wanted, false))
        return;
    CUptiResult result = enable_unified_memory();
    if (result == CUPTI_SUCCESS)
        activities.unified_memory_on = true;
    else if (!last_chance)
        activities.unified_memory_wanted = true;
    else
        note("no faults or migrations of managed memory are recorded: CUPTI gave %s",
             cupti_error_name(result));
}

void activities_record_overhead(const char *kind, int64_t began)
{
    struct overhead_record spent = {began, clock_now() - began, journal_text(kind)};
    if (!put_overhead(&this_lane, spent))
        lane_lose(&this_lane, TABLE_gpu_overhead);
}

void activities_expect_kernel(void)
{
    if (buffers_lent() == 0)
        activities.launched_without_buffer++;
}

void activities_collect(bool if_low)
{
    if (!buffers_ran_low() && if_low)
        return;
    if (buffers_cap_gave_way() && end_overhead())
        note("CUPTI's own overhead is recorded only until its buffers first ran out "
             "(RANKTRACE_GPU_BUFFER)");
    cupti.ActivityFlushAll(0);
}

/* A plain flush gives back every buffer whose work has finished. */
static bool flush_until_done(int64_t wait_ns, bool all)
{
    int64_t since = clock_monotonic_ns();
    while (cupti.ActivityFlushAll(0) == CUPTI_SUCCESS && buffers_lent() > 0 &&
           (all || !has_all_kernels())) {
        int64_t waited = clock_monotonic_ns() - since;
        if (waited >= wait_ns)
            return false;
        clock_sleep(waited / 8 < 10000000 ? waited / 8 : 10000000);
    }
    return true;
}

bool activities_await(int64_t wait_ns)
{
    return flush_until_done(wait_ns, false);
}

/* Each flush is overhead, whose record would fill another buffer. */
bool activities_await_idle(int64_t wait_ns)
{
    bool had_overhead = atomic_exchange(&activities.overhead_on, false);
    if (had_overhead)
        cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_OVERHEAD);
    bool idle = flush_until_done(wait_ns, true);
    if (had_overhead)
        ask_for_overhead();
    return idle;
}

/* A forced flush also gives unfinished work, without times, so it comes last. */
bool activities_drain(int64_t wait_ns)
{
    end_overhead();
    activities.gave_up_waiting = !flush_until_done(wait_ns, true);
    int withheld = buffers_lent();
    if (cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) == CUPTI_SUCCESS && withheld &&
        buffers_lent() >= withheld) {
        activities.gave_up_waiting = false;
        activities.buffers_taken = true;
    }
    count_dropped(NULL, 0);
    end();
    return !activities.gave_up_waiting;
}

void activities_account_for(int64_t launched)
{
    int64_t missing = launched - activities.accounted;
    if (activities.buffers_taken ||
        (missing > 0 && 2 * activities.launched_without_buffer >= missing))
        note("some kernels, copies and memsets are missing: another profiler in the process, such "
             "as torch.profiler, took CUPTI's records or turned them off");
    loss_add(TABLE_gpu_kernels, activities.gave_up_waiting ? LOSS_IN_FLIGHT : LOSS_UNREPORTED,
             missing, 0, clock_now());
}
