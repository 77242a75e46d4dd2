#include "merge/cpu_rows.h"

bool cpu_rows_take(struct conversion *conversion, struct cpu_rows *rows, struct thread_calls *calls,
                   const struct record *record)
{
    (void)conversion, (void)rows, (void)calls, (void)record;
    return false;
}

void cpu_rows_end(struct conversion *conversion, struct cpu_rows *rows)
{
    (void)conversion, (void)rows;
}
