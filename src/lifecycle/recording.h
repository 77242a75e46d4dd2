/* Starts and ends the recording of a rank. For the thread that is in MPI_Init or MPI_Finalize.
 * Every step that involves other ranks is entered by all of them, failed or not. */
#ifndef RANKTRACE_LIFECYCLE_RECORDING_H
#define RANKTRACE_LIFECYCLE_RECORDING_H

#include "stack/call_site.h"

/* Before the real MPI_Init. False if there is to be no recording. */
bool recording_prepare(void);

/* After it has succeeded. Records that call too. False if the ranks could not be linked. */
bool recording_start(const struct callee *init, const void *return_address);

/* While MPI still works: stops, aligns the clocks and writes the trace. */
void recording_finish(void);

/* When the other ranks can no longer be reached: stops, keeps the spool, and says `why`. */
void recording_abandon(const char *why);

#endif
