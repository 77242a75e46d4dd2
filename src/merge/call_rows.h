/* Makes the rows of threads, of calls and of runs of polls. The records come in order of time, so
 * the rows are born sorted, and a call's row number is known from its beginning. */
#ifndef RANKTRACE_MERGE_CALL_ROWS_H
#define RANKTRACE_MERGE_CALL_ROWS_H

#include "merge/conversion.h"

struct call_list ARRAY_OF(struct call_row);

/* One lane's part. */
struct thread_calls {
    struct lane_position position;
    int32_t thread; /* -1 until its first call */
    int32_t tid;
    int32_t known; /* its position in known_threads.h; -1 until call_rows_known */
    char name[17];
    /* What has come ahead of the next annotation. */
    struct bytes long_name;
    struct attributes_record attributes;
    size_t depth; /* the calls that are open: position.inside, and the outer ones */
    struct call_list outer, unfinished;
    int64_t run; /* the row of the run of polls that may yet go on, or -1 */
    struct ARRAY_OF(struct mpi_polls_row) run_parts;
};

void call_rows_begin(struct thread_calls *calls, int64_t now);

/* The lane's thread, whether or not it has a row. Valid as known_thread says. */
struct known_thread *call_rows_known(struct conversion *conversion, struct thread_calls *calls);

/* The number of the lane's thread, whose row of /threads this adds if it has none. */
int32_t call_rows_thread(struct conversion *conversion, struct thread_calls *calls);

void call_rows_enter(struct conversion *conversion, struct thread_calls *calls, int64_t site_id);
void call_rows_leave(struct conversion *conversion, struct thread_calls *calls, int64_t result);

/* Any other record about calls and threads. False if it is of another kind. */
bool call_rows_take(struct conversion *conversion, struct thread_calls *calls,
                    const struct record *record);

/* The calls that are open will never be seen to end. */
void call_rows_interrupt(struct conversion *conversion, struct thread_calls *calls);

/* Once `until` is final. Frees the lane's part. */
void call_rows_end(struct conversion *conversion, struct thread_calls *calls);

#endif
