/* Puts this rank's counter on the cluster clock, which is rank 0's. The hosts' first ranks form a
 * binomial tree, and so do the ranks of each host; every rank measures against its parent, in
 * O(log p) rounds. For the thread that is in MPI_Init or MPI_Finalize. */
#ifndef RANKTRACE_PMPI_CLOCK_ALIGN_H
#define RANKTRACE_PMPI_CLOCK_ALIGN_H

#include "core/spool_format.h"
#include "pmpi/library.h"

/* All ranks of `comm`, a private copy of the world, enter: with PHASE_INIT, then PHASE_FINALIZE.
 * The second also settles the first measurement, now that the parent's drift is known. */
void clock_align(MPI_Comm comm, enum clock_phase phase, struct clock_pair started,
                 struct spool_clock *clock);

#endif
