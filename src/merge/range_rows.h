/* Makes the rows of annotations. */
#ifndef RANKTRACE_MERGE_RANGE_ROWS_H
#define RANKTRACE_MERGE_RANGE_ROWS_H

#include "merge/call_rows.h"

/* All zeros to begin with. */
struct range_rows {
    int unused;
};

/* False if the record is of another kind. */
bool range_rows_take(struct conversion *conversion, struct range_rows *rows,
                     struct thread_calls *calls, const struct record *record);

/* After the rank's calls and GPU work are final. Frees the state. */
void range_rows_end(struct conversion *conversion, struct range_rows *rows);

#endif
