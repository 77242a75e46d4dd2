#include "merge/counter_rows.h"

#include "merge/stream_rows.h"

static double value_of(int64_t bits)
{
    return (union counter_value){.bits = bits}.number;
}

/* Counters that are started again describe their metrics again. */
static void add_metric(struct conversion *conversion, struct counter_rows *rows,
                       const struct metric_record *metric)
{
    struct definitions *defined = &conversion->definitions;
    bool is_new;
    int64_t key[] = {metric->device, metric->name, metric->interval, metric->passes};
    keyed_row(conversion, TABLE_gpu_metrics, &rows->metrics, key, COUNT_OF(key), &is_new);
    if (is_new)
        SHARE_ADD(conversion->share, gpu_metrics, conversion->rank,
                  device_row(conversion, metric->device), defined_string(defined, metric->name),
                  defined_string(defined, metric->unit),
                  defined_string(defined, metric->description),
                  share_text(conversion->share, metric->interval ? "over_time" : "per_kernel"),
                  metric->interval, (int32_t)metric->passes);
}

static void add_sample(struct conversion *conversion, const struct counter_sample_record *sample)
{
    int64_t end = end_of(conversion, sample->start, sample->duration);
    gpu_worked_until(conversion, end);
    SHARE_ADD(conversion->share, gpu_counter_samples, conversion->rank,
              device_row(conversion, sample->device), time_after(conversion, sample->start, 0), end,
              defined_string(&conversion->definitions, sample->metric), value_of(sample->value));
}

static void add_kernel_counter(struct conversion *conversion, struct call_row launch,
                               const struct kernel_counter_record *counter)
{
    struct definitions *defined = &conversion->definitions;
    SHARE_ADD(conversion->share, gpu_kernel_counters, conversion->rank,
              device_row(conversion, counter->device), cuda_call(launch),
              defined_function(defined, counter->kernel), counter->duration_ns,
              defined_string(defined, counter->metric), value_of(counter->value));
}

bool counter_rows_take(struct conversion *conversion, struct counter_rows *rows,
                       struct thread_calls *calls, const struct record *record)
{
    if (record->kind == KIND_metric)
        add_metric(conversion, rows, &record->metric);
    else if (record->kind == KIND_counter_sample)
        add_sample(conversion, &record->counter_sample);
    else if (record->kind == KIND_kernel_counter)
        add_kernel_counter(conversion, calls->position.after, &record->kernel_counter);
    else
        return false;
    return true;
}

void counter_rows_end(struct conversion *conversion, struct counter_rows *rows)
{
    sort_own_rows(conversion, TABLE_gpu_counter_samples, "start");
    sort_own_rows(conversion, TABLE_gpu_kernel_counters, "call");
    dictionary_free(&rows->metrics);
}
