/* The records of GPU counters. core/records.h gives the notation. A value is a double's bits. */
#ifndef RANKTRACE_CORE_RECORDS_COUNTERS_H
#define RANKTRACE_CORE_RECORDS_COUNTERS_H

/* clang-format off */
/* The interval is in nanoseconds, and 0 for a metric that is counted per kernel. */
#define RECORD_metric(F)         F(UNSIGNED, device) F(UNSIGNED, name) F(UNSIGNED, unit) F(UNSIGNED, description) F(UNSIGNED, interval) F(UNSIGNED, passes)
#define RECORD_counter_sample(F) F(PAST, start) F(UNSIGNED, duration) F(UNSIGNED, device) F(UNSIGNED, metric) F(UNSIGNED, value)
/* Follows the `leave` of the launch. */
#define RECORD_kernel_counter(F) F(UNSIGNED, device) F(UNSIGNED, kernel) F(UNSIGNED, duration_ns) F(UNSIGNED, metric) F(UNSIGNED, value)
/* clang-format on */

#include <stdint.h>

union counter_value {
    double number;
    int64_t bits;
};

#endif
