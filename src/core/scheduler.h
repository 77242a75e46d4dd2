/* Throws the switches as the schedule says (schedule.h): counts the iterations, and keeps the time
 * with a thread of its own. It acts only at a window's edges, so what the program or a command
 * switches in between holds until the next. */
#ifndef RANKTRACE_CORE_SCHEDULER_H
#define RANKTRACE_CORE_SCHEDULER_H

#include "core/options.h"

#include <stdatomic.h>

/* Any thread, at any time; errno is kept. */

/* A program may annotate and switch before there is a recording. This reads the options for that
 * time, and must come first. */
void scheduler_wake(void);

/* Only the source that is heard first counts, since a range may be named after the call in it. */
enum iteration_source { BY_HEADER = 1, BY_NVTX, BY_MPI };

/* Gives the iteration's number, or -1 if this source does not count. */
int64_t iteration_begin(enum iteration_source source);

/* For iterations that have an end of their own. */
void iteration_end(int64_t number);

/* The name of the range or mark that begins an iteration; NULL as a rule. */
extern _Atomic(const char *) iteration_marker;

/* The rest is for the lifecycle, in this order. */

/* With the recording's own options, which must last. Gives the parts that begin on. */
unsigned scheduler_prepare(const struct options *options);

/* Once the switches have begun. Time counts from now, or stands still until MPI_Init gives an
 * origin. */
void scheduler_start(bool inside_mpi_init);

/* The MPI function that begins an iteration, or NULL. */
const char *scheduler_mpi_marker(void);

/* Time counts anew, from this reading of the monotonic clock. */
void scheduler_set_origin(int64_t monotonic_ns);

/* Notes the windows that never opened. */
void scheduler_stop(void);

/* In the child of a fork. */
void scheduler_disown(void);

#endif
