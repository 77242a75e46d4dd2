/* Additions to the lists of tables, records, options and causes of loss. */
#ifndef RANKTRACE_CORE_PARTS_COUNTERS_H
#define RANKTRACE_CORE_PARTS_COUNTERS_H

#include "core/columns/counters.h"
#include "core/records/counters.h"

/* clang-format off */
#define COUNTERS_TABLES(T) \
    T(gpu_metrics,         "gpu/metrics",         "Which rank collected which metrics on which GPU.") \
    T(gpu_counter_samples, "gpu/counter_samples", "Metrics over time (RANKTRACE_COUNTERS): a row for each sample and metric.") \
    T(gpu_kernel_counters, "gpu/kernel_counters", "Metrics per kernel (RANKTRACE_KERNEL_COUNTERS): a row for each counted launch and metric. These kernels have no row in gpu/kernels.")
#define COUNTERS_RECORDS(R) R(metric) R(counter_sample) R(kernel_counter)
#define COUNTERS_OPTIONS(O) \
    O(counters,         COUNTERS,         TEXT,     "", "", \
      "Metrics to sample over time, from one rank on each GPU: names or presets between commas, such as bandwidth,occupancy. ranktrace metrics lists them.") \
    O(counter_interval, COUNTER_INTERVAL, DURATION, "", "1ms", \
      "The length of those samples, from 10us to 100ms.") \
    O(kernel_counters,  KERNEL_COUNTERS,  TEXT,     "", "", \
      "Metrics to count per kernel, named likewise. A counted kernel runs alone, and is replayed if they need several passes.") \
    O(counted_kernels,  COUNTED_KERNELS,  TEXT,     "", "", \
      "Which kernels to count: parts of names or patterns between commas, such as gemm,stencil<*>. By default all but NCCL's.") \
    O(counted_launches, COUNTED_LAUNCHES, TEXT,     "", "3", \
      "Which launches of each of those to count: a number for the first so many, a span such as 10-12, or all.")
#define COUNTERS_CAUSES(L) \
    L(REPLAYED,        "they ran under the counters, where CUPTI gives no times; gpu/kernel_counters has their durations") \
    L(COUNTER_BUFFER,  "the counters' buffers overflowed (RANKTRACE_COUNTER_INTERVAL, RANKTRACE_GPU_BUFFER)") \
    L(GPU_BUSY,        "their kernels could not run alone, since earlier GPU work did not end in time") \
    L(COUNTERS_FAILED, "CUPTI gave no values for them")
/* clang-format on */

#endif
