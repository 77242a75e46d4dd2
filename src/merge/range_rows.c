#include "merge/range_rows.h"

bool range_rows_take(struct conversion *conversion, struct range_rows *rows,
                     struct thread_calls *calls, const struct record *record)
{
    (void)conversion, (void)rows, (void)calls, (void)record;
    return false;
}

void range_rows_end(struct conversion *conversion, struct range_rows *rows)
{
    (void)conversion, (void)rows;
}
