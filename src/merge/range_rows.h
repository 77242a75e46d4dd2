/* Makes the rows of ranges and marks, keeps each thread's innermost range and id up to date for
 * call_rows.h, and names the threads. The records come in order of time, so the rows are born
 * sorted. */
#ifndef RANKTRACE_MERGE_RANGE_ROWS_H
#define RANKTRACE_MERGE_RANGE_ROWS_H

#include "merge/call_rows.h"
#include "merge/open_ranges.h"
#include "merge/range_names.h"

/* All zeros to begin with. */
struct range_rows {
    struct ARRAY_OF(struct thread_stacks) threads; /* as the known threads are */
    struct started_ranges started;
    struct dictionary categories;
    struct ids category_names;
    struct range_names names;
    int32_t payload_types[PAYLOAD_OTHER + 1];
};

/* False if the record is of another kind. */
bool range_rows_take(struct conversion *conversion, struct range_rows *rows,
                     struct thread_calls *calls, const struct record *record);

/* After the rank's calls and GPU work are final. Frees the state. */
void range_rows_end(struct conversion *conversion, struct range_rows *rows);

#endif
