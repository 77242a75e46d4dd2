/* Waits for ranktrace's own MPI operations without keeping a core busy: where ranks share cores,
 * one that spins slows the one that it is waiting for. */
#ifndef RANKTRACE_PMPI_WAITING_H
#define RANKTRACE_PMPI_WAITING_H

#include "pmpi/library.h"

/* Call between polls, with the clock_monotonic_ns at which the wait began. */
void wait_a_little(int64_t since);

/* False if the request failed, or is still pending after `limit_ns`; -1 is no limit. */
bool wait_for(MPI_Request *request, int64_t limit_ns);

#endif
