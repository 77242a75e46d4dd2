/* The columns of the tables of GPU counters. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_COUNTERS_H
#define RANKTRACE_CORE_COLUMNS_COUNTERS_H

/* clang-format off */
#define COLUMNS_gpu_metrics(C) OWNER_COLUMN(C) \
    C(device,      ROW,  gpu_devices, "The GPU.") \
    C(name,        TEXT, none,        "The metric, such as dram__bytes_read.sum.") \
    C(unit,        TEXT, none,        "Its unit, such as byte or percent.") \
    C(meaning,     TEXT, none,        "What it measures, in CUPTI's words.") \
    C(mode,        TEXT, none,        "over_time or per_kernel.") \
    C(interval_ns, LONG, none,        "Over time, the length of a sample that was asked for; otherwise 0.") \
    C(passes,      INT,  none,        "How often a counted kernel ran to give all the metrics; 1 over time.")

#define METRIC_VALUE_COLUMNS(C) \
    C(metric, TEXT,   none, "The metric's name in gpu/metrics.") \
    C(value,  DOUBLE, none, "In the metric's unit; NaN where it is undefined, as a hit rate is without requests.")

#define COLUMNS_gpu_counter_samples(C) OWNER_COLUMN(C) \
    C(device, ROW,  gpu_devices, "The GPU. A sample covers the work of every process on it.") \
    C(start,  TIME, none,        "When the sample began.") \
    C(end,    TIME, none,        "When it ended.") \
    METRIC_VALUE_COLUMNS(C)

#define COLUMNS_gpu_kernel_counters(C) OWNER_COLUMN(C) \
    C(device,      ROW,   gpu_devices, "The GPU.") \
    C(call,        EVENT, cuda_calls,  "The call that launched the kernel, and within which it ran.") \
    C(name,        TEXT,  none,        "The kernel, demangled.") \
    C(duration_ns, LONG,  none,        "How long one run of it took, alone on the GPU.") \
    METRIC_VALUE_COLUMNS(C)
/* clang-format on */

#endif
