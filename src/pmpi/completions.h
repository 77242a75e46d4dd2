/* Records the life of requests: made, started, completed, cancelled, freed. Only handles are
 * written down, so no table is shared between threads; merge/requests.h works out what they stood
 * for. Any thread. */
#ifndef RANKTRACE_PMPI_COMPLETIONS_H
#define RANKTRACE_PMPI_COMPLETIONS_H

#include "pmpi/wrapper.h"

enum { WATCH_FEW = 16 };

/* Wait and Test null the handles, so they are copied before the call. */
struct watch {
    int count;
    const MPI_Request *requests;
    MPI_Request *before;
    MPI_Status *statuses;
    void *allocated;
    MPI_Request few_requests[WATCH_FEW];
    MPI_Status few_statuses[WATCH_FEW];
};

/* Gives the statuses to pass on: the program's, or `own` of ours. Each leave_ ends the watch. */
MPI_Status *watch_begin(struct watch *watch, int count, const MPI_Request *requests,
                        MPI_Status *statuses, int own);

#define WATCH_HANDLES(count, requests)                                                             \
    struct watch watch;                                                                            \
    watch_begin(&watch, count, requests, NULL, 0)
#define WATCH_ONE_STATUS(count, requests, status)                                                  \
    struct watch watch;                                                                            \
    status = watch_begin(&watch, count, requests, status, (status) == MPI_STATUS_IGNORE)
#define WATCH_ALL_STATUSES(count, requests, statuses)                                              \
    struct watch watch;                                                                            \
    statuses = watch_begin(&watch, count, requests, statuses,                                      \
                           (statuses) == MPI_STATUSES_IGNORE ? (count) : 0)

/* A call with a `flag` is a poll, and one that completes nothing is fruitless. */
void leave_one(struct watch *watch, const struct call *call, int result, const int *index,
               const int *flag);
void leave_all(struct watch *watch, const struct call *call, int result, const int *flag);
void leave_some(struct watch *watch, const struct call *call, int result, const int *done,
                const int *indices, bool poll);
void leave_start(struct watch *watch, const struct call *call, int result);

void record_request(const MPI_Request *request, enum request_use use);
void record_cancel(const MPI_Request *request);
void record_release(int64_t handle, const MPI_Request *place);

#endif
