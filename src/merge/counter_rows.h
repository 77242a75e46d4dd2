/* Makes the rows of GPU counters. */
#ifndef RANKTRACE_MERGE_COUNTER_ROWS_H
#define RANKTRACE_MERGE_COUNTER_ROWS_H

#include "merge/call_rows.h"

/* All zeros to begin with. */
struct counter_rows {
    int unused;
};

/* False if the record is of another kind. */
bool counter_rows_take(struct conversion *conversion, struct counter_rows *rows,
                       struct thread_calls *calls, const struct record *record);

/* After the rows of calls and GPU work are final. */
void counter_rows_end(struct conversion *conversion, struct counter_rows *rows);

#endif
