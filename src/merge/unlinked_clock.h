/* The cluster clock of processes that never used MPI, and so never measured against each other. One
 * of them, the reference, defines it as rank 0 of an MPI job does. Those that read the same counter
 * share its line exactly; the others have only their wall clocks. Pure. */
#ifndef RANKTRACE_MERGE_UNLINKED_CLOCK_H
#define RANKTRACE_MERGE_UNLINKED_CLOCK_H

#include "core/spool_format.h"

/* How far a wall clock is taken to be off when nothing vouches for it. */
#define UNMEASURED_OFFSET_NS INT64_C(1000000000)

enum clock_basis { BASIS_COUNTER, BASIS_SYNCHRONISED_WALL, BASIS_ANY_WALL };

/* Fills in `clock` for the process `own`, which may be the reference itself. */
enum clock_basis unlinked_clock(const struct spool_header *own,
                                const struct spool_header *reference, struct spool_clock *clock);

#endif
