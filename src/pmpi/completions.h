/* Records the life of requests: made, started, completed, cancelled, freed. Only handles are
 * written down, so no table is shared between threads; merge/requests.h works out what they stood
 * for. Any thread. */
#ifndef RANKTRACE_PMPI_COMPLETIONS_H
#define RANKTRACE_PMPI_COMPLETIONS_H

#include "pmpi/wrapper.h"

enum { WATCH_FEW = 16 };

enum language { LANGUAGE_C, LANGUAGE_FORTRAN, LANGUAGE_F08 };

/* Wait and Test null the handles, so they are copied before the call. */
struct watch {
    enum language language; /* the caller sets this */
    int count;
    const void *requests;
    MPI_Request *before;
    MPI_Status *statuses;
    void *allocated;
    MPI_Request few_requests[WATCH_FEW];
    MPI_Status few_statuses[WATCH_FEW];
};

/* Gives the statuses to pass on: the program's, or `own` of ours. Each leave_ ends the watch. */
MPI_Status *watch_begin(struct watch *watch, int count, const void *requests, MPI_Status *statuses,
                        int own);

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
