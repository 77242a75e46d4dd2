/* Numbers a rank's events, and makes the rows of their records and of waits. */
#ifndef RANKTRACE_MERGE_EVENT_ROWS_H
#define RANKTRACE_MERGE_EVENT_ROWS_H

#include "merge/enqueued.h"

struct event_state {
    int64_t number; /* + 1; 0 if the handle stands for no event */
    int64_t since;
    int64_t last_record; /* in `history`, + 1 */
    int64_t opened_from; /* an IPC handle, or -1 */
};

/* All zeros to begin with. */
struct event_rows {
    struct dictionary handles;
    struct ARRAY_OF(struct event_state) states;
    struct rows *history;
    int64_t count;
    int64_t stale_numbers, stale_records; /* so many of each are from before unseen changes */
};

void event_change(struct conversion *conversion, struct event_rows *events,
                  const struct enqueued *by, const struct event_record *record);

/* `context` is the row of the call's, or -1. */
void event_wait(struct conversion *conversion, struct event_rows *events, const struct enqueued *by,
                int32_t context, const struct wait_record *wait);

/* Gives the event's number. `opened_from` is -1 on the exporter. */
int64_t event_shared(struct event_rows *events, int64_t handle, int64_t opened_from);

/* `what` is enum unseen. An event whose handle may have been reused gets a new number. */
void event_lose_track(struct event_rows *events, unsigned what);

void event_rows_end(struct event_rows *events);

#endif
