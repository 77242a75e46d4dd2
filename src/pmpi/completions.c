#include "pmpi/completions.h"

#include "pmpi/fortran.h"

#include <errno.h>
#include <stdlib.h>

static inline MPI_Request request_now(const struct watch *watch, int index)
{
    return watch->language == LANGUAGE_C
               ? ((const MPI_Request *)watch->requests)[index]
               : fortran_request(((const MPI_Fint *)watch->requests)[index]);
}

static inline int64_t place_of(const struct watch *watch, int index)
{
    size_t size = watch->language == LANGUAGE_C ? sizeof(MPI_Request) : sizeof(MPI_Fint);
    return PLACE(watch->requests) + (int64_t)size * index;
}

/* Fortran counts from 1, but the mpi_f08 of MPICH before 4.1 hands out C's indices. */
static int from_zero(const struct watch *watch, int index)
{
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
    return index - (watch->language == LANGUAGE_FORTRAN);
#else
    return index - (watch->language != LANGUAGE_C);
#endif
}

/* Without memory for the handles their completions cannot be recorded, so the lane stops. */
static __attribute__((noinline)) bool watch_many(struct watch *watch, int count, int own)
{
    int saved_errno = errno;
    watch->allocated =
        malloc((size_t)own * sizeof(MPI_Status) + (size_t)count * sizeof(MPI_Request));
    errno = saved_errno;
    if (!watch->allocated) {
        lane_stop(&this_lane, LOSS_SPOOL_FAILED);
        return false;
    }
    watch->before = watch->allocated;
    if (own)
        watch->statuses = (MPI_Status *)(watch->before + count);
    return true;
}

static inline bool copy_handles(struct watch *watch, int count, const void *requests,
                                MPI_Status *statuses, int own)
{
    watch->count = 0;
    watch->claimed = NULL;
    watch->requests = requests;
    watch->before = watch->few_requests;
    watch->statuses = own ? watch->few_statuses : statuses;
    watch->allocated = NULL;
    if (count <= 0 || !requests || (count > WATCH_FEW && !watch_many(watch, count, own)))
        return false;
    watch->count = count;
    for (int i = 0; i < count; i++)
        watch->before[i] = request_now(watch, i);
    return true;
}

void watch_handles(struct watch *watch, int count, const void *requests)
{
    copy_handles(watch, count, requests, NULL, 0);
}

MPI_Status *watch_statuses(struct watch *watch, int count, const void *requests,
                           MPI_Status *statuses, int own)
{
    if (!copy_handles(watch, count, requests, statuses, own))
        return statuses;
    if (atomic_load_explicit(&followed_wildcards, memory_order_relaxed))
        watch->claimed = followed_claim(watch->before, count);
    /* MPI need not fill in the status of a send, and what it leaves there is recorded. */
    for (int i = 0; i < own; i++)
        watch->statuses[i] = (MPI_Status){0};
    return watch->statuses;
}

static void watch_end(struct watch *watch)
{
    if (watch->claimed)
        followed_release(watch->claimed);
    if (watch->allocated) {
        int saved_errno = errno;
        free(watch->allocated);
        errno = saved_errno;
    }
}

static bool was_live(const struct watch *watch, int index)
{
    return index >= 0 && index < watch->count && watch->before[index] != pmpi.request_null;
}

static inline void complete(struct watch *watch, int index, const MPI_Status *status, int error)
{
    int class = error == MPI_SUCCESS ? MPI_SUCCESS : error_class(error);
    if (!was_live(watch, index) || class == MPI_ERR_PENDING)
        return;
    enum outcome outcome = class != MPI_SUCCESS && class != MPI_ERR_TRUNCATE ? OUTCOME_FAILED
                           : status_cancelled(status)                        ? OUTCOME_CANCELLED
                                                                             : OUTCOME_DONE;
    struct complete_record record = {HANDLE(watch->before[index]),
                                     place_of(watch, index),
                                     outcome,
                                     status->MPI_SOURCE,
                                     status->MPI_TAG,
                                     arrived_bytes(status, class == MPI_ERR_TRUNCATE)};
    if (!is_paused(watch->mode))
        put_complete(&this_lane, record);
    if (watch->claimed)
        followed_complete(watch->mode, &watch->claimed, index, record);
}

static void leave(const struct watch *watch, const struct call *call, int result, bool fruitless)
{
    if (is_paused(watch->mode))
        return;
    if (fruitless && result == MPI_SUCCESS)
        call_leave_fruitless(call);
    else
        wrapper_leave(call, result);
}

/* After an error the outputs may be unset, or null. What completed has lost its handle, unless it
 * is persistent; that is known only of a lone truncated receive. */
static int failed_request(const struct watch *watch, int result)
{
    for (int i = 0; i < watch->count; i++)
        if (request_now(watch, i) != watch->before[i])
            return i;
    return watch->count == 1 && error_class(result) == MPI_ERR_TRUNCATE ? 0 : -1;
}

void leave_one(struct watch *watch, const struct call *call, int result, const int *index,
               const int *flag)
{
    int which = result != MPI_SUCCESS ? failed_request(watch, result)
                : flag && !*flag      ? -1
                : index               ? from_zero(watch, *index)
                                      : 0;
    leave(watch, call, result, flag && !was_live(watch, which));
    complete(watch, which, watch->statuses, result);
    watch_end(watch);
}

static bool errors_in_statuses(int result)
{
    return result != MPI_SUCCESS && error_class(result) == MPI_ERR_IN_STATUS;
}

void leave_all(struct watch *watch, const struct call *call, int result, const int *flag)
{
    bool errors = errors_in_statuses(result);
    bool completed = errors || (result == MPI_SUCCESS && (!flag || *flag));
    int first = completed ? 0 : watch->count;
    while (first < watch->count && !was_live(watch, first))
        first++;
    leave(watch, call, result, flag && first == watch->count);
    for (int i = first; i < watch->count; i++)
        complete(watch, i, &watch->statuses[i],
                 errors ? watch->statuses[i].MPI_ERROR : MPI_SUCCESS);
    watch_end(watch);
}

void leave_some(struct watch *watch, const struct call *call, int result, const int *done,
                const int *indices, bool poll)
{
    bool errors = errors_in_statuses(result);
    int count = (errors || result == MPI_SUCCESS) && *done != MPI_UNDEFINED ? *done : 0;
    leave(watch, call, result, poll && count == 0);
    for (int i = 0; i < count && i < watch->count; i++)
        complete(watch, from_zero(watch, indices[i]), &watch->statuses[i],
                 errors ? watch->statuses[i].MPI_ERROR : MPI_SUCCESS);
    watch_end(watch);
}

void leave_start(struct watch *watch, const struct call *call, int result)
{
    leave(watch, call, result, false);
    for (int i = 0; result == MPI_SUCCESS && i < watch->count; i++) {
        struct start_record record = {HANDLE(watch->before[i]), place_of(watch, i),
                                      USE_PERSISTENT,           HANDLE(request_now(watch, i)),
                                      place_of(watch, i),       0};
        followed_started(watch->mode, record.handle, record.new_handle);
        if (!is_paused(watch->mode) && !put_start(&this_lane, record))
            loss_add(TABLE_mpi_sends, LOSS_STARTS_LOST, 1, this_lane.last[CODING_TIME],
                     clock_now());
    }
    watch_end(watch);
}

void record_request(int64_t handle, const void *place, enum request_use use)
{
    put_request(&this_lane, (struct request_record){handle, PLACE(place), use});
}

void record_cancel(int64_t handle, const void *place)
{
    put_cancel(&this_lane, (struct cancel_record){handle, PLACE(place)});
}

void record_release(int64_t handle, const void *place)
{
    put_release(&this_lane, (struct release_record){handle, PLACE(place)});
}
