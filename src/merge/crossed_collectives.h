/* MPI wants all ranks to start the collectives of a communicator in one order. Open MPI matches the
 * blocking and the non-blocking ones apart, so a program that interleaves the two kinds differently
 * on its ranks still runs, and one count for both would join the wrong parts. */
#ifndef RANKTRACE_MERGE_CROSSED_COLLECTIVES_H
#define RANKTRACE_MERGE_CROSSED_COLLECTIVES_H

#include "merge/link.h"
#include "merge/share.h"

/* On such a communicator, gives the non-blocking ones a series of their own. `comms` has the job's
 * number for each of the member's. All members enter (tree.h). */
void crossed_collectives_separate(const struct link *link, struct share *share,
                                  const struct ids *comms);

#endif
