/* Finds a running job by its control folder (core/control_files.h), and puts commands to it. Errors
 * are failures (failure.h). What it allocates lasts as long as the command. */
#ifndef RANKTRACE_CLI_RUNNING_JOB_H
#define RANKTRACE_CLI_RUNNING_JOB_H

#include "core/control_files.h"

#include <limits.h>

enum presence {
    RANK_UNSEEN, /* it has not joined through this folder */
    RANK_DEAD,
    RANK_LEFT,
    RANK_SILENT,
    RANK_ANSWERED
};

struct job_rank {
    enum presence presence;
    const char *host;
    int64_t pid;
    /* From its answer (core/status_items.h). */
    unsigned on, asked_for;
    bool finishing, detached;
    struct words items;
};

struct running_job {
    char id[17];
    int folder;
    const char *output;
    int nodes;
    bool is_helper, lives_here;
    struct ARRAY_OF(struct job_rank) ranks;
};

/* `where` is a folder or a trace's path, and `id` the beginning of the job's id, or "". */
bool running_job_find(const char *where, const char *id, struct running_job *job);

/* Removes the control folders that killed jobs have left beside this trace. */
void running_jobs_clear_away(const char *trace);

/* Fills in the command's serial, time and delay, sends it, and waits for the ranks that have
 * joined: for `patience_ns` longer than they should need. */
bool running_job_ask(struct running_job *job, struct control_command command, int64_t patience_ns);

size_t running_job_count(const struct running_job *job, enum presence presence);

#endif
