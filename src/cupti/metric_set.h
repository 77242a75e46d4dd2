/* The metrics that the user asked for, scheduled for one GPU. One thread at a time. */
#ifndef RANKTRACE_CUPTI_METRIC_SET_H
#define RANKTRACE_CUPTI_METRIC_SET_H

#include "core/array.h"
#include "cupti/metrics.h"

enum { MAX_METRICS = 256 };

struct metric_set {
    struct catalog catalog;
    uint32_t device;
    size_t count;     /* those that were asked for */
    size_t scheduled; /* per kernel, the duration may follow them */
    size_t duration;  /* its position */
    size_t passes;
    struct bytes config;
    const char *names[MAX_METRICS + 1];
    uint32_t texts[MAX_METRICS]; /* of the journal, once the set is recorded */
    double values[MAX_METRICS + 1];
};

/* `list` has metrics and presets between commas. NULL with a failure (core/failure.h). */
struct metric_set *metric_set_new(uint32_t device, enum counter_mode mode, const char *list);
void metric_set_free(struct metric_set *set);

/* Describes the metrics in the calling thread's lane. */
void metric_set_record(struct metric_set *set, int64_t interval_ns);

/* Fills `values` from one sample or range of a counter data image. */
bool metric_set_evaluate(struct metric_set *set, const struct bytes *image, size_t index);

#endif
