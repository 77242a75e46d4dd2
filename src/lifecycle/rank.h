/* Makes the recording that of a rank of an MPI job, beginning it if CUDA has not, and ends it. For
 * the thread that is in MPI_Init or MPI_Finalize. Every step that involves other ranks is entered
 * by all of them, failed or not. */
#ifndef RANKTRACE_LIFECYCLE_RANK_H
#define RANKTRACE_LIFECYCLE_RANK_H

#include "stack/call_site.h"

/* Before the real MPI_Init, with that call. False if MPI is not to be recorded. */
bool rank_prepare(const struct callee *init, const void *return_address);

/* When the spool has been opened. If this thread is inside MPI_Init, records the beginning of that
 * call, which must come before the CUDA calls that MPI makes. Any thread. */
void rank_enter_init(void);

/* After the real MPI_Init. False if it failed, or the ranks could not be linked. */
bool rank_start(int result);

/* Whether rank_start has made the recording a rank's. Any thread. */
bool rank_is_linked(void);

/* While MPI still works: stops, aligns the clocks and writes the trace. */
void rank_finish(void);

/* When the other ranks can no longer be reached: stops, keeps the spool, and says `why`. */
void rank_abandon(const char *why);

#endif
