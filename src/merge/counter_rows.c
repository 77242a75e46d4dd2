#include "merge/counter_rows.h"

bool counter_rows_take(struct conversion *conversion, struct counter_rows *rows,
                       struct thread_calls *calls, const struct record *record)
{
    (void)conversion, (void)rows, (void)calls, (void)record;
    return false;
}

void counter_rows_end(struct conversion *conversion, struct counter_rows *rows)
{
    (void)conversion, (void)rows;
}
