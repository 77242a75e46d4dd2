/* The state of turning one rank's spool into rows, as far as its parts share it: convert.c leads,
 * replay.c plays the lanes back in order of time, and the *_rows.c files make the rows. Times here
 * are on the cluster clock. */
#ifndef RANKTRACE_MERGE_CONVERSION_H
#define RANKTRACE_MERGE_CONVERSION_H

#include "merge/definitions.h"
#include "merge/known_threads.h"
#include "merge/rows_sort.h"

struct conversion {
    struct share *share;
    int32_t rank;
    const struct spool_reader *spool;
    struct definitions definitions;
    struct clock_map clock;
    int64_t from, until; /* `until` grows with the records */
    /* From here on the spool may lack records, so nothing that is counted is certain. */
    int64_t gap;
    bool damaged;
    bool unsaved; /* a lane lacks its end, since `live` was last saved before that */
    int32_t threads;
    struct known_threads known_threads;
    int64_t gpu_stamp_error;
};

/* A call as its lane knows it. Its row is -1 if it has none. */
struct call_row {
    enum table table;
    int32_t success;
    int64_t row, start;
};

/* Where a lane is, for the records that have no time or call of their own. */
struct lane_position {
    int64_t now;
    struct call_row inside, after; /* the innermost open call, and the one that ended last */
    int32_t request;               /* the request that `after` made, or -1 */
};

/* The time so many ticks after a reading of the counter. */
static inline int64_t time_after(const struct conversion *conversion, int64_t counter,
                                 int64_t ticks)
{
    return clock_map_time(&conversion->clock, (int64_t)((uint64_t)counter + (uint64_t)ticks));
}

static inline int64_t end_of(const struct conversion *conversion, int64_t start, int64_t duration)
{
    return greatest(time_after(conversion, start, 0), time_after(conversion, start, duration));
}

/* A GPU may have worked on after the last that a killed rank's own threads wrote down. */
static inline void gpu_worked_until(struct conversion *conversion, int64_t time)
{
    if (!conversion->spool->header.complete)
        conversion->until = greatest(conversion->until, time);
}

/* This rank's first row of the table. */
static inline int64_t first_row(const struct conversion *conversion, enum table table)
{
    const struct longs *starts = &conversion->share->rank_starts[table];
    return starts->at[starts->count - 1];
}

/* Sorts this rank's rows by a column of 64 bits. */
static inline void sort_own_rows(const struct conversion *conversion, enum table table,
                                 const char *column)
{
    rows_sort(conversion->share->tables[table], first_row(conversion, table),
              table_column(table, column)->offset);
}

/* The row of `table` that the key numbers. `*is_new` says that the caller must add it. */
static inline int64_t keyed_row(struct conversion *conversion, enum table table,
                                struct dictionary *keys, const int64_t *key, size_t fields,
                                bool *is_new)
{
    int32_t before = dictionary_count(keys);
    int32_t id = dictionary_add(keys, key, fields * sizeof *key);
    *is_new = id == before || id < 0;
    return *is_new ? conversion->share->tables[table]->count : first_row(conversion, table) + id;
}

/* The call's row of /cuda/calls, or -1. */
static inline int64_t cuda_call(struct call_row call)
{
    return call.table == TABLE_cuda_calls ? call.row : -1;
}

static inline void conversion_damaged(struct conversion *conversion, int64_t time)
{
    conversion->damaged = true;
    conversion->gap = least(conversion->gap, time);
}

#endif
