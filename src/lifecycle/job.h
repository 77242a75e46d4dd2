/* What all ranks of a job must agree on. With MPI, rank 0's options decide it; without, each
 * process works it out for itself. */
#ifndef RANKTRACE_LIFECYCLE_JOB_H
#define RANKTRACE_LIFECYCLE_JOB_H

#include "core/options.h"
#include "lifecycle/role.h"
#include "merge/link.h"

struct job {
    uint64_t id; /* keeps the spools of different runs apart */
    bool merge_later;
    char output[PATH_MAX]; /* absolute, since programs change their working folder */
};

uint64_t job_new_id(void);

/* All ranks enter. An output that cannot be written is a failure (failure.h) on each of them. */
void job_agree(const struct link *link, const struct options *options, const struct role *role,
               bool spawned, struct job *job);

/* For a process without MPI. `job` gets the output of the whole launch, and `own_output` that of
 * this process. Whether they can be written is left open. */
void job_assume(const struct options *options, const struct role *role, struct job *job,
                char own_output[static PATH_MAX]);

/* A failure if the output cannot be written now. */
void job_check_output(char output[static PATH_MAX]);

#endif
