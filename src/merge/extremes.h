/* The lesser and the greater of two counts or times. */
#ifndef RANKTRACE_MERGE_EXTREMES_H
#define RANKTRACE_MERGE_EXTREMES_H

#include <stdint.h>

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* low <= high */
static inline int64_t within(int64_t value, int64_t low, int64_t high)
{
    return least(greatest(value, low), high);
}

#endif
