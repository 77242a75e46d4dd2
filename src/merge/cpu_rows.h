/* Makes the rows of CPU samples. A thread's marks say how much of the time between them it ran, but
 * not when. The time that it did not run is put first, so a sample's row ends at the sample. */
#ifndef RANKTRACE_MERGE_CPU_ROWS_H
#define RANKTRACE_MERGE_CPU_ROWS_H

#include "merge/call_rows.h"

/* A thread while one method samples it. */
struct cpu_span {
    struct cpu_begin_record settings;
    int32_t known;          /* its position in known_threads.h */
    int64_t start, covered; /* its rows reach up to the second */
    int64_t owed_ns;        /* CPU time that has no row yet */
    int64_t samples, cpu_ns;
    int64_t last_row; /* in `drafts`, or -1 */
    bool waiting;     /* the last mark was of a wait */
    int32_t wait_stack;
};

/* All zeros to begin with. */
struct cpu_rows {
    struct ARRAY_OF(struct cpu_span) spans;
    struct dictionary tids;
    struct ids current; /* for each of those, the position in `spans` + 1 */
    struct rows *drafts;
};

/* False if the record is of another kind. */
bool cpu_rows_take(struct conversion *conversion, struct cpu_rows *rows,
                   const struct record *record);

/* After the rows of calls and GPU work are final. Threads that made no call get their numbers only
 * now, so sampling changes none of the others. */
void cpu_rows_end(struct conversion *conversion, struct cpu_rows *rows);

#endif
