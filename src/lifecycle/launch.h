/* What the variables of srun, torchrun or mpirun say about this process. Any thread. */
#ifndef RANKTRACE_LIFECYCLE_LAUNCH_H
#define RANKTRACE_LIFECYCLE_LAUNCH_H

#include "lifecycle/ancestors.h"

struct launch {
    int rank, ranks;      /* -1 of 0 without a launcher */
    const char *variable; /* the one that gave the rank, or NULL */
    uint64_t job;       /* equal for the ranks of a launch; not every launcher's is new each time */
    size_t task;        /* the ancestor that the launcher started: 0 if it is this process */
    bool may_be_script; /* the variables would also fit a batch script, which has no other ranks */
};

/* Launchers can be nested, and each passes the variables of the outer ones on. The innermost
 * counts. */
struct launch launch_find(const struct ancestors *ancestors);

#endif
