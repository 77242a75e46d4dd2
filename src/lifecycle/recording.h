/* The one recording of this process, whichever of CUDA and MPI begins it. It belongs to no
 * MPI job until rank.h makes it so, and otherwise ends as unlinked.h says. */
#ifndef RANKTRACE_LIFECYCLE_RECORDING_H
#define RANKTRACE_LIFECYCLE_RECORDING_H

#include "core/spool_format.h"
#include "lifecycle/job.h"
#include "merge/merge.h"

struct recording {
    struct options options;
    struct clock_pair started;
    struct role role;
    /* From recording_open on: what holds if MPI never comes. */
    struct job unlinked_job;
    char unlinked_output[PATH_MAX];
};

enum recording_state {
    RECORDING_IDLE,
    RECORDING_PREPARED,
    RECORDING_OPEN, /* whether or not a spool could be had */
    RECORDING_ENDED,
    RECORDING_DISOWNED /* this is the forked child of a process that was past RECORDING_IDLE */
};

enum recording_state recording_state(void);

/* The next three are steps in this order, for any thread. Each is taken once, however often it is
 * asked for. */

/* Reads the options and starts the clock. NULL if it is too late for a recording. */
struct recording *recording_prepare(void);

/* Opens the spool. False if there is none. */
bool recording_open(void);

/* Starts the GPU recorder, the heartbeat and the CPU sampler. `inside_cuda` is as in gpu_start. */
void recording_start(bool inside_cuda);

/* Whether CUDA calls are, or were, being recorded. */
bool recording_has_gpu(void);

/* The rest is for one thread, in this order. */
void recording_stop(void);
void recording_close(bool complete);

/* Whether the program made a range or a mark. */
bool recording_is_annotated(void);

/* merge(), with this process's spool filled in. */
bool recording_merge(struct merge_request request);

#endif
