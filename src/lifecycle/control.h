/* A thread of ours that obeys `ranktrace start` and `stop`, and answers `status`. It calls neither
 * MPI nor CUDA, so it answers whatever the program or the heartbeat is stuck in. */
#ifndef RANKTRACE_LIFECYCLE_CONTROL_H
#define RANKTRACE_LIFECYCLE_CONTROL_H

#include "lifecycle/recording.h"

/* For a process that MPI has not made a rank, or not yet. Any thread. */
void control_start_unlinked(const struct recording *recording);

/* Leaves the job that was assumed, if any, and joins this one. */
void control_start_as_rank(const struct recording *recording, const struct job *job, int rank,
                           int ranks);

/* When all ranks have done that. */
void control_settle(void);

/* No switch is thrown from here on, but `status` is still answered. */
void control_stop_switching(void);

/* Waits for the thread to end, and leaves the job. */
void control_stop(void);

#endif
