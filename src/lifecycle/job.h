/* What all ranks of a job must agree on. Rank 0's options decide it. */
#ifndef RANKTRACE_LIFECYCLE_JOB_H
#define RANKTRACE_LIFECYCLE_JOB_H

#include "core/options.h"
#include "merge/link.h"

struct job {
    uint64_t id; /* random; keeps the spools of different runs apart */
    bool merge_later;
    char output[PATH_MAX]; /* absolute, since programs change their working folder */
};

/* All ranks enter. An output that cannot be written is a failure (failure.h) on each of them. */
void job_agree(const struct link *link, const struct options *options, bool spawned,
               struct job *job);

/* A failure if the output cannot be written now. */
void job_check_output(struct job *job);

const char *job_spool_parent(const struct options *options);

/* Says why there is no trace, and the command that makes it from the spools. */
void job_say_how_to_recover(const struct job *job, const char *why);

#endif
