/* The arithmetic of the cluster clock: from ping-pongs to a measurement, from measurements to a
 * straight line, and how wrong that line can be. Pure. Spools store these structs. */
#ifndef RANKTRACE_CORE_CLOCK_FIT_H
#define RANKTRACE_CORE_CLOCK_FIT_H

#include "core/clock.h"

#include <stddef.h>

/* Two kernels' clocks run within this ratio of each other: NTP slews each by at most 500 ppm. */
#define CLOCK_DRIFT_LIMIT 1e-3

/* Our counter when a ping left and when the pong came, and the peer's in between. */
struct clock_exchange {
    int64_t sent, peer, received;
};

/* Our counter read `counter`, give or take `error`, when the peer's read `peer`. All in ticks. */
struct clock_offset {
    int64_t counter, peer, error;
    int64_t round_trip;
    /* If both may be reading one counter: the most that they can differ by. Otherwise -1. */
    int64_t same_within;
};

/* Averages the exchanges with the shortest round trips, and reorders the array. count >= 1. */
struct clock_offset clock_offset_of(struct clock_exchange *exchanges, size_t count);

/* The cluster clock, in nanoseconds since 1970, read `time` give or take `error` at `counter`. */
struct clock_point {
    int64_t counter, time, error;
};

/* The line through (first, time) that gains `rate` nanoseconds a tick. */
struct clock_map {
    int64_t first, last; /* the counter at the two measurements */
    int64_t time;
    double rate, rate_error;
    double first_error, last_error;
};

/* Nanoseconds a tick by the kernel's clock. */
double clock_rate_between(struct clock_pair early, struct clock_pair late);

/* `rate` is what this host takes a tick to be. It stands in for what the points cannot tell: all of
 * the drift if they are one point, and some if they are close together. */
struct clock_map clock_fit(struct clock_point first, struct clock_point last, double rate);

static inline int64_t clock_map_time(const struct clock_map *map, int64_t counter)
{
    /* The limit keeps the stamps of a damaged spool from overflowing. */
    double gained = (double)(int64_t)((uint64_t)counter - (uint64_t)map->first) * map->rate;
    return map->time + (gained > -0x1p60 && gained < 0x1p60 ? (int64_t)gained : 0);
}

/* How far clock_map_time can be from the truth, given steady drift. Over a span it is greatest at
 * one of the ends. */
int64_t clock_map_error(const struct clock_map *map, int64_t counter);

#endif
