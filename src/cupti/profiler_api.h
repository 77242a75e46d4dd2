/* The part of CUPTI that counters need, which came with CUDA 12.6. It is declared here so that a
 * build with older headers still has counters under a newer CUPTI. Each function takes one struct,
 * which begins with its own size and only ever grows. Any thread, after profiler_api_load. */
#ifndef RANKTRACE_CUPTI_PROFILER_API_H
#define RANKTRACE_CUPTI_PROFILER_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum counter_mode { PER_KERNEL, OVER_TIME };
enum metric_type { METRIC_COUNTER, METRIC_RATIO, METRIC_THROUGHPUT, METRIC_TYPES };
enum { TRIGGER_BY_CYCLES, TRIGGER_BY_TIME };
enum { RANGE_FOR_EACH_KERNEL = 1, REPLAY_EACH_KERNEL = 2 };

/* clang-format off */
#define PROFILER_FUNCTIONS(F) \
    F(ProfilerInitialize, ) \
    F(DeviceGetChipName, size_t device; const char *chip;) \
    F(ProfilerHostGetSupportedChips, size_t count; const char *const *chips;) \
    F(ProfilerHostInitialize, enum counter_mode mode; const char *chip; const uint8_t *availability; void *host;) \
    F(ProfilerHostDeinitialize, void *host;) \
    F(ProfilerHostGetBaseMetrics, void *host; enum metric_type type; const char **names; size_t count;) \
    F(ProfilerHostGetSubMetrics, void *host; enum metric_type type; const char *name; size_t count; const char **suffixes;) \
    F(ProfilerHostGetMetricProperties, void *host; const char *name, *description, *hardware, *unit; enum metric_type type;) \
    F(ProfilerHostConfigAddMetrics, void *host; const char **names; size_t count;) \
    F(ProfilerHostGetConfigImageSize, void *host; size_t config_size;) \
    F(ProfilerHostGetConfigImage, void *host; size_t config_size; uint8_t *config;) \
    F(ProfilerHostGetNumOfPasses, size_t config_size; uint8_t *config; size_t passes;) \
    F(ProfilerHostEvaluateToGpuValues, void *host; const uint8_t *image; size_t image_size, index; const char **names; size_t count; double *values;) \
    F(PmSamplingEnable, size_t device; void *object;) \
    F(PmSamplingDisable, void *object;) \
    F(PmSamplingSetConfig, void *object; size_t config_size; const uint8_t *config; size_t buffer_size; uint64_t interval; int trigger, keep_latest;) \
    F(PmSamplingStart, void *object;) \
    F(PmSamplingStop, void *object;) \
    F(PmSamplingGetCounterDataSize, void *object; const char **names; size_t count; uint32_t samples; size_t image_size;) \
    F(PmSamplingCounterDataImageInitialize, void *object; size_t image_size; uint8_t *image;) \
    F(PmSamplingDecodeData, void *object; uint8_t *image; size_t image_size; int stop_reason; uint8_t overflow;) \
    F(PmSamplingGetCounterDataInfo, const uint8_t *image; size_t image_size, total, populated, completed;) \
    F(PmSamplingCounterDataGetSampleInfo, void *object; const uint8_t *image; size_t image_size, index; uint64_t start, end;) \
    F(RangeProfilerEnable, void *context, *object;) \
    F(RangeProfilerDisable, void *object;) \
    F(RangeProfilerGetCounterDataSize, void *object; const char **names; size_t count, ranges; uint32_t nodes; size_t image_size;) \
    F(RangeProfilerCounterDataImageInitialize, void *object; size_t image_size; uint8_t *image;) \
    F(RangeProfilerSetConfig, void *object; size_t config_size; const uint8_t *config; size_t image_size; uint8_t *image; int range, replay; size_t ranges; uint16_t levels, least_level; size_t pass; uint16_t level;) \
    F(RangeProfilerStart, void *object;) \
    F(RangeProfilerStop, void *object; size_t pass, level; uint8_t all_submitted;) \
    F(RangeProfilerDecodeData, void *object; size_t dropped;) \
    F(RangeProfilerGetCounterDataInfo, const uint8_t *image; size_t image_size, ranges;)
/* clang-format on */

enum profiler_function {
#define F(name, ...) PROFILER_##name,
    PROFILER_FUNCTIONS(F)
#undef F
};

/* After vendor_load. A CUPTI that is too old is a failure (core/failure.h). */
bool profiler_api_load(void);

bool profiler_call(enum profiler_function function, void *parameters);

/* profiler_NAME(&(struct NAME){...}) calls cuptiNAME. An error is a failure that names it. */
#define F(name, ...)                                                                               \
    struct name {                                                                                  \
        size_t size;                                                                               \
        void *reserved;                                                                            \
        __VA_ARGS__                                                                                \
        char past_the_last[];                                                                      \
    };                                                                                             \
    static inline bool profiler_##name(struct name *parameters)                                    \
    {                                                                                              \
        parameters->size = offsetof(struct name, past_the_last);                                   \
        return profiler_call(PROFILER_##name, parameters);                                         \
    }
PROFILER_FUNCTIONS(F)
#undef F

/* For a call whose results are not wanted. */
#define PROFILER(name, ...) profiler_##name(&(struct name){.reserved = NULL, __VA_ARGS__})

#endif
