/* When the options want windows to be open: a position of the switches for each nanosecond or each
 * iteration, both counted from 0. Pure. */
#ifndef RANKTRACE_CORE_SCHEDULE_H
#define RANKTRACE_CORE_SCHEDULE_H

#include "core/options.h"
#include "core/switches.h"

#define ENDLESS INT64_MAX

enum schedule_unit { UNSCHEDULED, BY_TIME, BY_ITERATIONS };

struct schedule {
    enum schedule_unit unit;
    int64_t first, warmup;
    int64_t length, period, windows; /* each may be ENDLESS */
};

/* Bad or contradictory options are a failure (failure.h), and leave it UNSCHEDULED. */
bool schedule_read(const struct options *options, struct schedule *schedule);

/* Off before 0. */
enum switch_position schedule_position(const struct schedule *schedule, int64_t at);

/* The next point after `at` at which the position may change, or ENDLESS. */
int64_t schedule_next(const struct schedule *schedule, int64_t at);

/* How many windows have opened up to and at this point. */
int64_t schedule_opened(const struct schedule *schedule, int64_t at);

/* Whether --iteration-marker may name an MPI function. */
bool marker_may_be_mpi(const struct options *options);

#endif
