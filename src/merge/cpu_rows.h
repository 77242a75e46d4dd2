/* Makes the rows of CPU samples. */
#ifndef RANKTRACE_MERGE_CPU_ROWS_H
#define RANKTRACE_MERGE_CPU_ROWS_H

#include "merge/call_rows.h"

/* All zeros to begin with. */
struct cpu_rows {
    int unused;
};

/* False if the record is of another kind. */
bool cpu_rows_take(struct conversion *conversion, struct cpu_rows *rows, struct thread_calls *calls,
                   const struct record *record);

/* After the rows of calls and GPU work are final. */
void cpu_rows_end(struct conversion *conversion, struct cpu_rows *rows);

#endif
