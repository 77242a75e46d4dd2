/* Sets the switches and their schedule up for this process, and fits them to its job. For the
 * thread that begins the recording, and then for the one in MPI_Init. */
#ifndef RANKTRACE_LIFECYCLE_WINDOWS_H
#define RANKTRACE_LIFECYCLE_WINDOWS_H

#include "core/clock_fit.h"
#include "core/options.h"
#include "merge/link.h"

/* As soon as MPI has given the rank, whether or not the next has been called. */
void windows_take_rank(const struct options *options, int rank);

/* Once the spool is open. The options must last, and `gpu` is turned off in them if this rank needs
 * no CUPTI. `launchers_rank` stands in for a rank that MPI has not given yet, and may be -1. */
void windows_begin(struct options *options, int launchers_rank);

/* At the end of MPI_Init and before the wrappers start. All ranks enter, whatever their options. */
void windows_link(const struct link *link, const struct clock_map *cluster_clock);

#endif
