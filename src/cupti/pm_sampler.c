#include "cupti/pm_sampler.h"

#include "core/clock.h"
#include "core/failure.h"
#include "core/lane.h"
#include "core/notes.h"
#include "core/switches.h"
#include "cupti/devices.h"
#include "cupti/vendor.h"
#include "cupti/window_edges.h"

/* A decoding drops whatever the image has no room for, so that holds the samples of so long. */
#define IMAGE_SPAN_NS INT64_C(8000000000)

enum { SMALLEST_BUFFER = 1 << 20, TRIAL_SAMPLES = 16, SETTLING_NS = 200000 };

struct pm_sampler {
    struct metric_set *set;
    int64_t interval_ns;
    size_t buffer_size;
    int capability; /* 90 for 9.0 */
    void *object;
    bool failed, overflowed, has_samples;
    struct bytes image;
    struct clock_pair began;
    int64_t covered; /* up to here, samples are stored or counted as lost */
    bool fresh;      /* the first sample after a start reaches back to an arbitrary time */
};

/* Turing and the A100 have no trigger by time. Their clock varies, and so do their samples. */
static bool is_by_time(const struct pm_sampler *sampler)
{
    return sampler->capability > 80;
}

/* A buffer that keeps its oldest samples gives none at all once it has overflowed, but Turing has
 * no other. */
static bool configure(const struct pm_sampler *sampler)
{
    const struct metric_set *set = sampler->set;
    int64_t kilohertz = device_attribute((int)set->device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    int64_t interval =
        is_by_time(sampler) ? sampler->interval_ns : sampler->interval_ns * kilohertz / 1000000;
    return PROFILER(PmSamplingSetConfig, sampler->object, set->config.count, set->config.at,
                    sampler->buffer_size, (uint64_t)interval,
                    is_by_time(sampler) ? TRIGGER_BY_TIME : TRIGGER_BY_CYCLES,
                    .keep_latest = sampler->capability >= 80);
}

static size_t image_size(const struct pm_sampler *sampler, size_t samples)
{
    struct PmSamplingGetCounterDataSize asked = {.object = sampler->object,
                                                 .names = sampler->set->names,
                                                 .count = sampler->set->scheduled,
                                                 .samples = (uint32_t)samples};
    return profiler_PmSamplingGetCounterDataSize(&asked) ? asked.image_size : 0;
}

static bool make_image(struct pm_sampler *sampler)
{
    size_t each = image_size(sampler, TRIAL_SAMPLES) / TRIAL_SAMPLES + 1;
    size_t wanted = (size_t)(IMAGE_SPAN_NS / sampler->interval_ns);
    size_t room = sampler->buffer_size / each + 1;
    size_t size = image_size(sampler, wanted < room ? wanted : room);
    return !failure() && ARRAY_RESIZE(&sampler->image, size);
}

static bool clear_image(const struct pm_sampler *sampler)
{
    return PROFILER(PmSamplingCounterDataImageInitialize, sampler->object, sampler->image.count,
                    sampler->image.at);
}

static bool enable(struct pm_sampler *sampler)
{
    struct PmSamplingEnable enabled = {.device = sampler->set->device};
    if (!profiler_PmSamplingEnable(&enabled))
        return false;
    sampler->object = enabled.object;
    if (configure(sampler) && make_image(sampler) && clear_image(sampler) &&
        PROFILER(PmSamplingStart, sampler->object))
        return true;
    PROFILER(PmSamplingDisable, sampler->object);
    sampler->object = NULL;
    return false;
}

static void await_sample(const struct pm_sampler *sampler)
{
    clock_sleep(sampler->interval_ns + sampler->interval_ns / 2 + SETTLING_NS);
}

static void free_sampler(struct pm_sampler *sampler)
{
    ARRAY_FREE(&sampler->image);
    free(sampler);
}

struct pm_sampler *pm_sampler_start(struct metric_set *set, int64_t interval_ns,
                                    int64_t buffer_size)
{
    struct pm_sampler *sampler = allocate(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    sampler->set = set;
    sampler->interval_ns = interval_ns;
    sampler->buffer_size = (size_t)(buffer_size / SMALLEST_BUFFER * SMALLEST_BUFFER);
    if (!sampler->buffer_size)
        sampler->buffer_size = SMALLEST_BUFFER;
    sampler->capability =
        10 * device_attribute((int)set->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        device_attribute((int)set->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    sampler->fresh = true;
    sampler->began = clock_pair_now();
    if (!enable(sampler)) {
        free_sampler(sampler);
        return NULL;
    }
    metric_set_record(set, interval_ns);
    await_sample(sampler);
    sampler->covered = clock_now();
    return sampler;
}

static double ticks_of_interval(const struct pm_sampler *sampler)
{
    struct clock_pair now = clock_pair_now();
    return (double)sampler->interval_ns * (double)(now.counter - sampler->began.counter) /
           (double)(now.monotonic_ns - sampler->began.monotonic_ns);
}

/* Counts the samples that would have filled the time from the last one to `time`. */
static void lose_until(struct pm_sampler *sampler, int64_t time, enum loss_cause cause)
{
    if (time <= sampler->covered)
        return;
    int64_t samples =
        (int64_t)((double)(time - sampler->covered) / ticks_of_interval(sampler) + .5);
    if (edges_hold_span(PART_counters, sampler->covered, time))
        loss_add(TABLE_gpu_counter_samples, cause, samples * (int64_t)sampler->set->count,
                 sampler->covered, time);
    sampler->covered = time;
}

static void store(const struct metric_set *set, int64_t start, int64_t end)
{
    for (size_t i = 0; i < set->count; i++) {
        struct counter_sample_record record = {start, end - start, set->device, set->texts[i],
                                               (union counter_value){set->values[i]}.bits};
        if (!put_counter_sample(&this_lane, record))
            loss_add(TABLE_gpu_counter_samples, this_lane.cause, 1, start, end);
    }
}

/* The sample after those that were overwritten reaches back over them, without their counts. */
static bool is_stretched(const struct pm_sampler *sampler, int64_t length)
{
    return (double)length > (is_by_time(sampler) ? 1.5 : 10) * ticks_of_interval(sampler);
}

/* CUPTI stamps samples as it stamps kernels, by our clock. A stamp from before the sampler, or from
 * further ahead than that is old, is of another clock. */
static bool take_sample(struct pm_sampler *sampler, size_t index, int64_t now)
{
    struct PmSamplingCounterDataGetSampleInfo sample = {.object = sampler->object,
                                                        .image = sampler->image.at,
                                                        .image_size = sampler->image.count,
                                                        .index = index};
    if (!profiler_PmSamplingCounterDataGetSampleInfo(&sample) ||
        !metric_set_evaluate(sampler->set, &sampler->image, index))
        return false;
    int64_t start = (int64_t)sample.start;
    int64_t end = (int64_t)sample.end;
    if (end < sampler->began.counter || end - now > now - sampler->began.counter)
        return fail("this CUPTI stamps them by a clock of its own");
    if (end < start || is_stretched(sampler, end - start))
        return true;
    sampler->overflowed |= is_stretched(sampler, (start - sampler->covered) / 2);
    lose_until(sampler, start, LOSS_COUNTER_BUFFER);
    if (edges_hold_span(PART_counters, start, end))
        store(sampler->set, start, end);
    sampler->covered = end;
    return true;
}

static bool decode(struct pm_sampler *sampler)
{
    struct bytes *image = &sampler->image;
    struct PmSamplingDecodeData decoded = {
        .object = sampler->object, .image = image->at, .image_size = image->count};
    struct PmSamplingGetCounterDataInfo held = {.image = image->at, .image_size = image->count};
    bool failed = !profiler_PmSamplingDecodeData(&decoded);
    /* An overflow need not show in the samples that came with it, but then does in this error. */
    if (failed && (!sampler->fresh || (decoded.overflow && sampler->has_samples))) {
        failure_clear();
        sampler->overflowed = true;
        return true;
    }
    if (failed && decoded.overflow) {
        failure_clear();
        failure_set("the GPU's buffer overflowed; raise RANKTRACE_COUNTER_INTERVAL or "
                    "RANKTRACE_GPU_BUFFER");
    }
    if (failure() || !profiler_PmSamplingGetCounterDataInfo(&held))
        return false;
    int64_t now = clock_now();
    for (size_t i = sampler->fresh; i < held.completed; i++)
        if (!take_sample(sampler, i, now))
            return false;
    sampler->fresh = sampler->fresh && !held.completed;
    sampler->has_samples = sampler->has_samples || !sampler->fresh;
    return clear_image(sampler);
}

/* After an overflow CUPTI gives the latest samples once, and then only errors. */
static bool start_again(struct pm_sampler *sampler)
{
    PROFILER(PmSamplingStop, sampler->object);
    PROFILER(PmSamplingDisable, sampler->object);
    failure_clear();
    sampler->object = NULL;
    sampler->overflowed = false;
    sampler->fresh = true;
    if (!enable(sampler))
        return false;
    await_sample(sampler);
    lose_until(sampler, clock_now(), LOSS_COUNTER_BUFFER);
    return true;
}

static void collect(struct pm_sampler *sampler, bool goes_on)
{
    sampler->failed = sampler->failed || !decode(sampler) ||
                      (sampler->overflowed && goes_on && !start_again(sampler));
    note_failure("counter samples end early");
}

void pm_sampler_collect(struct pm_sampler *sampler)
{
    collect(sampler, true);
}

/* Only the sample that the stop cuts short may be missing without a loss. */
void pm_sampler_stop(struct pm_sampler *sampler)
{
    int64_t wanted = clock_now();
    await_sample(sampler);
    /* A buffer that has overflowed can be decoded only while the sampler runs. */
    collect(sampler, false);
    if (sampler->object)
        PROFILER(PmSamplingStop, sampler->object);
    if (!sampler->overflowed)
        collect(sampler, false);
    if (sampler->failed)
        lose_until(sampler, clock_now(), LOSS_COUNTERS_FAILED);
    else if (is_stretched(sampler, wanted - sampler->covered))
        lose_until(sampler, wanted, LOSS_COUNTER_BUFFER);
    if (sampler->object)
        PROFILER(PmSamplingDisable, sampler->object);
    failure_clear();
    free_sampler(sampler);
}
