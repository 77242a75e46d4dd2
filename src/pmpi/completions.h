/* Records the life of requests: made, started, completed, cancelled, freed. Only handles are
 * written down; merge/requests.h works out what they stood for. In a pause, only those of
 * followed.h matter. Any thread. */
#ifndef RANKTRACE_PMPI_COMPLETIONS_H
#define RANKTRACE_PMPI_COMPLETIONS_H

#include "pmpi/watch.h"

/* `place` is the program's variable. */
static inline void record_request(int64_t handle, const void *place, enum request_use use)
{
    put_request(&this_lane, (struct request_record){handle, PLACE(place), use});
}

void record_cancel(int64_t handle, const void *place);
void record_release(int64_t handle, const void *place);

/* `class` is that of the request's error, or MPI_SUCCESS. */
static inline void watch_complete(struct watch *watch, int index, const MPI_Status *status,
                                  int class)
{
    if (!watch_was_live(watch, index) || class == MPI_ERR_PENDING)
        return;
    enum outcome outcome = class != MPI_SUCCESS && class != MPI_ERR_TRUNCATE ? OUTCOME_FAILED
                           : status_cancelled(status)                        ? OUTCOME_CANCELLED
                                                                             : OUTCOME_DONE;
    struct complete_record record = {HANDLE(watch->before[index]),
                                     watch_place(watch, index),
                                     outcome,
                                     status->MPI_SOURCE,
                                     status->MPI_TAG,
                                     arrived_bytes(status, class == MPI_ERR_TRUNCATE)};
    if (!is_paused(watch->mode))
        put_complete(&this_lane, record);
    if (__builtin_expect(watch->claimed != NULL, 0))
        watch->claimed = followed_complete(watch->mode, watch->claimed, index, record);
}

static inline void watch_leave(const struct watch *watch, const struct call *call, int result,
                               bool fruitless)
{
    if (is_paused(watch->mode))
        return;
    if (fruitless && result == MPI_SUCCESS)
        call_leave_fruitless(call);
    else
        wrapper_leave(call, result);
}

/* Each leave_ ends the call's record and the watch. A call with a `flag` is a poll, and one that
 * completes nothing is fruitless. What is not inline takes copies, so that the wrapper's own can
 * stay in registers. */
__attribute__((cold)) void leave_one_failed(struct watch watch, struct call call, int result);
__attribute__((cold)) void leave_all_failed(struct watch watch, struct call call, int result);

static inline void leave_one(struct watch *watch, const struct call *call, int result,
                             const int *index, const int *flag)
{
    if (result != MPI_SUCCESS) {
        leave_one_failed(*watch, *call, result);
        return;
    }
    int which = flag && !*flag ? -1 : index ? watch_from_zero(watch, *index) : 0;
    watch_leave(watch, call, result, flag && !watch_was_live(watch, which));
    watch_complete(watch, which, watch->statuses, MPI_SUCCESS);
    watch_end(watch);
}

static inline void leave_all(struct watch *watch, const struct call *call, int result,
                             const int *flag)
{
    if (result != MPI_SUCCESS) {
        leave_all_failed(*watch, *call, result);
        return;
    }
    int first = flag && !*flag ? watch->count : 0;
    while (flag && first < watch->count && !watch_was_live(watch, first))
        first++;
    watch_leave(watch, call, result, flag && first == watch->count);
    for (int i = first; i < watch->count; i++)
        watch_complete(watch, i, &watch->statuses[i], MPI_SUCCESS);
    watch_end(watch);
}

void leave_some(struct watch *watch, const struct call *call, int result, const int *done,
                const int *indices, bool poll);
void leave_start(struct watch *watch, const struct call *call, int result);

#endif
