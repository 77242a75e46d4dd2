/* What the ranks' answers to `status` say (core/status_items.h), with addresses named. It lasts as
 * long as the command. */
#ifndef RANKTRACE_CLI_JOB_STATE_H
#define RANKTRACE_CLI_JOB_STATE_H

#include "cli/running_job.h"
#include "core/dictionary.h"
#include "core/status_items.h"
#include "stack/symbols.h"

struct wait {
    enum wait_object kind;
    int64_t comm;
    int32_t peer; /* or -1 for any */
    int64_t tag;  /* or -1 for any; of a collective, its number from 0 */
    /* From hang.h: whom it waits for. Waits for one collective share this. */
    struct awaited_ranks *ranks;
};

struct thread_status {
    int32_t rank, tid;
    bool is_main, in_mpi;
    enum thread_state state;
    int64_t ns;
    const char *name, *call, *inner_call;
    struct source_frame places[PLACE_USES], python; /* without a function where it is not known */
    enum wait_needs needs;
    struct ARRAY_OF(struct wait) waits;
};

struct comm_status {
    const char *name;
    struct ids members; /* in order */
};

struct job_state {
    const struct running_job *job;
    struct ARRAY_OF(struct thread_status) threads; /* by rank, the main one first */
    struct longs first_thread;                     /* of each rank, and the end of the last */
    struct dictionary comm_ids, counted;
    struct ARRAY_OF(struct comm_status) comms;
    struct longs counts;
};

/* False is a failure (failure.h). */
bool job_state_read(const struct running_job *job, struct job_state *state);

/* One without members if no rank described it. */
const struct comm_status *job_state_comm(const struct job_state *state, int64_t comm);

/* How many collectives the rank has entered on it: 0 if it does not have the communicator. */
int64_t job_state_collectives(const struct job_state *state, int64_t comm, int32_t rank);

#define EACH_THREAD(thread, state, of_rank)                                                        \
    for (struct thread_status *thread = (state)->threads.at + (state)->first_thread.at[of_rank];   \
         thread < (state)->threads.at + (state)->first_thread.at[(of_rank) + 1]; thread++)

#endif
