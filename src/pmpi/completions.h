/* Records the life of requests: made, started, completed, cancelled, freed. Only handles are
 * written down; merge/requests.h works out what they stood for. In a pause, only those of
 * followed.h matter. Any thread. */
#ifndef RANKTRACE_PMPI_COMPLETIONS_H
#define RANKTRACE_PMPI_COMPLETIONS_H

#include "pmpi/followed.h"
#include "pmpi/wrapper.h"

enum { WATCH_FEW = 16 };

enum language { LANGUAGE_C, LANGUAGE_FORTRAN, LANGUAGE_F08 };

/* Wait and Test null the handles, so they are copied before the call. */
struct watch {
    enum language language; /* the caller sets this and the next */
    unsigned mode;
    struct followed *claimed;
    int count;
    const void *requests;
    MPI_Request *before;
    MPI_Status *statuses;
    void *allocated;
    MPI_Request few_requests[WATCH_FEW];
    MPI_Status few_statuses[WATCH_FEW];
};

void watch_handles(struct watch *watch, int count, const void *requests);
MPI_Status *watch_statuses(struct watch *watch, int count, const void *requests,
                           MPI_Status *statuses, int own);

/* Gives the statuses to pass on: the program's, or `own` of ours. Each leave_ ends the watch. */
static inline MPI_Status *watch_begin(struct watch *watch, int count, const void *requests,
                                      MPI_Status *statuses, int own)
{
    if (!is_paused(watch->mode) || atomic_load_explicit(&followed_wildcards, memory_order_relaxed))
        return watch_statuses(watch, count, requests, statuses, own);
    watch->count = 0;
    return statuses;
}

/* If not, a paused call needs no leave_. */
static inline bool is_watching(const struct watch *watch)
{
    return watch->count > 0;
}

/* A call with a `flag` is a poll, and one that completes nothing is fruitless. */
void leave_one(struct watch *watch, const struct call *call, int result, const int *index,
               const int *flag);
void leave_all(struct watch *watch, const struct call *call, int result, const int *flag);
void leave_some(struct watch *watch, const struct call *call, int result, const int *done,
                const int *indices, bool poll);
void leave_start(struct watch *watch, const struct call *call, int result);

/* `place` is the program's variable. */
void record_request(int64_t handle, const void *place, enum request_use use);
void record_cancel(int64_t handle, const void *place);
void record_release(int64_t handle, const void *place);

#endif
