#include "cupti/range_profiler.h"

/* One more than a launch should give, so that a second kernel shows. */
enum { RANGES = 2 };

struct range_profiler {
    struct metric_set *set;
    void *object;
    struct bytes image;
};

struct range_profiler *range_profiler_open(struct metric_set *set, void *context)
{
    struct range_profiler *profiler = allocate(1, sizeof *profiler);
    struct RangeProfilerEnable enabled = {.context = context};
    if (!profiler || !profiler_RangeProfilerEnable(&enabled)) {
        free(profiler);
        return NULL;
    }
    profiler->set = set;
    profiler->object = enabled.object;
    struct RangeProfilerGetCounterDataSize asked = {.object = enabled.object,
                                                    .names = set->names,
                                                    .count = set->scheduled,
                                                    .ranges = RANGES,
                                                    .nodes = RANGES};
    if (!profiler_RangeProfilerGetCounterDataSize(&asked) ||
        !ARRAY_RESIZE(&profiler->image, asked.image_size)) {
        range_profiler_close(profiler);
        return NULL;
    }
    metric_set_record(set, 0);
    return profiler;
}

bool range_profiler_begin(struct range_profiler *profiler)
{
    const struct bytes *config = &profiler->set->config;
    const struct bytes *image = &profiler->image;
    return PROFILER(RangeProfilerCounterDataImageInitialize, profiler->object, image->count,
                    image->at) &&
           PROFILER(RangeProfilerSetConfig, profiler->object, config->count, config->at,
                    image->count, image->at, RANGE_FOR_EACH_KERNEL, REPLAY_EACH_KERNEL, RANGES,
                    .levels = 1, .least_level = 1, .level = 1) &&
           PROFILER(RangeProfilerStart, profiler->object);
}

bool range_profiler_end(struct range_profiler *profiler)
{
    struct RangeProfilerGetCounterDataInfo held = {.image = profiler->image.at,
                                                   .image_size = profiler->image.count};
    return PROFILER(RangeProfilerStop, .object = profiler->object) &&
           PROFILER(RangeProfilerDecodeData, .object = profiler->object) &&
           profiler_RangeProfilerGetCounterDataInfo(&held) && held.ranges == 1 &&
           metric_set_evaluate(profiler->set, &profiler->image, 0);
}

void range_profiler_close(struct range_profiler *profiler)
{
    PROFILER(RangeProfilerDisable, profiler->object);
    ARRAY_FREE(&profiler->image);
    free(profiler);
}
