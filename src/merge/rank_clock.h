/* The line from a rank's counter to the cluster clock, also if the rank was killed before it could
 * measure its drift in MPI_Finalize. Pure. */
#ifndef RANKTRACE_MERGE_RANK_CLOCK_H
#define RANKTRACE_MERGE_RANK_CLOCK_H

#include "core/spool_format.h"

/* `reference` is as in merge_request. Ranks that read rank 0's counter cannot have drifted. */
struct clock_map rank_clock(const struct spool_header *own, const struct spool_header *reference);

#endif
