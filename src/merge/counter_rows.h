/* Makes the rows of GPU counters. */
#ifndef RANKTRACE_MERGE_COUNTER_ROWS_H
#define RANKTRACE_MERGE_COUNTER_ROWS_H

#include "merge/call_rows.h"

/* All zeros to begin with. */
struct counter_rows {
    struct dictionary metrics;
};

/* False if the record is of another kind. */
bool counter_rows_take(struct conversion *conversion, struct counter_rows *rows,
                       struct thread_calls *calls, const struct record *record);

/* Sorts the rows, and frees the state. */
void counter_rows_end(struct conversion *conversion, struct counter_rows *rows);

#endif
