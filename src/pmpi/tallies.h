/* Counts the operations of each envelope while MPI is paused, in memory, so that a long pause takes
 * no room in the spool. For the holder of the lock of pause.h. */
#ifndef RANKTRACE_PMPI_TALLIES_H
#define RANKTRACE_PMPI_TALLIES_H

#include "pmpi/envelope.h"

/* False if there is no room until the tallies have been written. */
bool tallies_add(struct envelope envelope);

/* Moves them into the calling thread's lane, as those of that pause. */
void tallies_write(unsigned pause);

/* Writes that the envelope's numbers are unknown from that pause on. */
void tallies_write_doubt(unsigned pause, struct envelope envelope);

#endif
