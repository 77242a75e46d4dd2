#include "pmpi/completions.h"

/* After an error the outputs may be unset, or null. What completed has lost its handle, unless it
 * is persistent; that is known only of a lone truncated receive. */
static int failed_request(const struct watch *watch, int class)
{
    for (int i = 0; i < watch->count; i++)
        if (watch_request_now(watch, i) != watch->before[i])
            return i;
    return watch->count == 1 && class == MPI_ERR_TRUNCATE ? 0 : -1;
}

void leave_one_failed(struct watch watch, struct call call, int result)
{
    int class = error_class(result);
    watch_leave(&watch, &call, result, false);
    watch_complete(&watch, failed_request(&watch, class), watch.statuses, class);
    watch_end(&watch);
}

static bool errors_in_statuses(int result)
{
    return result != MPI_SUCCESS && error_class(result) == MPI_ERR_IN_STATUS;
}

static int class_in(const MPI_Status *status)
{
    return status->MPI_ERROR == MPI_SUCCESS ? MPI_SUCCESS : error_class(status->MPI_ERROR);
}

void leave_all_failed(struct watch watch, struct call call, int result)
{
    int count = errors_in_statuses(result) ? watch.count : 0;
    watch_leave(&watch, &call, result, false);
    for (int i = 0; i < count; i++)
        if (watch_was_live(&watch, i))
            watch_complete(&watch, i, &watch.statuses[i], class_in(&watch.statuses[i]));
    watch_end(&watch);
}

void leave_some(struct watch *watch, const struct call *call, int result, const int *done,
                const int *indices, bool poll)
{
    bool errors = errors_in_statuses(result);
    int count = (errors || result == MPI_SUCCESS) && *done != MPI_UNDEFINED ? *done : 0;
    watch_leave(watch, call, result, poll && count == 0);
    for (int i = 0; i < count && i < watch->count; i++)
        watch_complete(watch, watch_from_zero(watch, indices[i]), &watch->statuses[i],
                       errors ? class_in(&watch->statuses[i]) : MPI_SUCCESS);
    watch_end(watch);
}

void leave_start(struct watch *watch, const struct call *call, int result)
{
    watch_leave(watch, call, result, false);
    for (int i = 0; result == MPI_SUCCESS && i < watch->count; i++) {
        struct start_record record = {HANDLE(watch->before[i]), watch_place(watch, i),
                                      USE_PERSISTENT,           HANDLE(watch_request_now(watch, i)),
                                      watch_place(watch, i),    0};
        followed_started(watch->mode, record.handle, record.new_handle);
        if (!is_paused(watch->mode) && !put_start(&this_lane, record))
            loss_add(TABLE_mpi_sends, LOSS_STARTS_LOST, 1, this_lane.last[CODING_TIME],
                     clock_now());
    }
    watch_end(watch);
}

void record_cancel(int64_t handle, const void *place)
{
    put_cancel(&this_lane, (struct cancel_record){handle, PLACE(place)});
}

void record_release(int64_t handle, const void *place)
{
    put_release(&this_lane, (struct release_record){handle, PLACE(place)});
}
