/* Works out who waits for whom, and where that ends: at ranks that wait for nobody, or in a cycle.
 * It claims a deadlock only where no choice of sender or request could resolve it. Pure. */
#ifndef RANKTRACE_CLI_HANG_H
#define RANKTRACE_CLI_HANG_H

#include "cli/job_state.h"

/* The ranks are not seen at one instant, so a shorter wait proves nothing. */
#define HANG_LEAST_NS SECOND_NS

struct awaited_ranks {
    struct ids ranks; /* in order; none if the other side is there already */
    bool any;         /* one of them is enough */
    bool mismatch;    /* some are in this very collective, by another function */
    /* For hang.c. */
    size_t free_so_far;
    int round;
    bool blamed;
};

/* Each list is in order, but for the cycle, in which each waits for the next. */
struct hang {
    struct ids waiting;    /* for another rank, for at least HANG_LEAST_NS */
    struct ids deadlocked; /* those of them that nothing can release */
    struct ids cycle;
    struct ids culprits; /* waited for, and not waiting themselves */
    bool unsure;         /* not each of those need be at fault */
};

/* Also fills in the ranks of each wait. Running out of memory is a failure (failure.h). */
void hang_find(struct job_state *state, struct hang *hang);

/* The thread that tells most about the rank: one that waits, else one in a call, else the one that
 * last was. NULL if the rank did not answer. */
const struct thread_status *hang_thread_of(const struct job_state *state, int32_t rank);

#endif
