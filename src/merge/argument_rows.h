/* Makes the rows of what CUDA calls were asked to do.
 *
 * They are made when their call ends and sorted by when it began. Until then, a reference to an
 * allocation or an event's record holds the row of the call that made it. */
#ifndef RANKTRACE_MERGE_ARGUMENT_ROWS_H
#define RANKTRACE_MERGE_ARGUMENT_ROWS_H

#include "merge/awaited_work.h"
#include "merge/event_rows.h"
#include "merge/memory_rows.h"

/* All zeros to begin with. */
struct argument_rows {
    struct stream_rows streams;
    struct memory_rows memory;
    struct event_rows events;
    struct awaited_work awaited;
};

/* False if the record is of another kind. */
bool argument_rows_take(struct conversion *conversion, struct argument_rows *arguments,
                        struct lane_position *position, const struct record *record);

/* Sorts the rows, resolves their references, and frees the state. */
void argument_rows_end(struct conversion *conversion, struct argument_rows *arguments);

#endif
