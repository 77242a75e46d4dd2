#include "merge/correlations.h"

#include "merge/rows_sort.h"

/* No call is overtaken by so many others, so an id that far back is one far ahead, after a pause.
 */
enum { EPOCH_SHIFT = 44, MOST_OVERTAKEN = 1 << 24, FAR_AHEAD = 1 << 30 };

/* Each epoch has ids of its own, and its first may be any. */
void correlations_begin_epoch(struct correlations *correlations, int64_t epoch)
{
    correlations->last_id = epoch % (INT64_C(1) << (62 - EPOCH_SHIFT)) << EPOCH_SHIFT;
}

/* The one nearest to that of the latest call. */
int64_t correlation_id(const struct correlations *correlations, int64_t id)
{
    return correlations->last_id + (int32_t)((uint32_t)id - (uint32_t)correlations->last_id);
}

/* Ids go on while calls are not recorded, and must not come round to those that were. */
int64_t correlation_id_of_work(struct correlations *correlations, int64_t id)
{
    int64_t unique = correlation_id(correlations, id);
    if (id && unique > correlations->last_id + FAR_AHEAD)
        correlations->last_id = unique;
    return unique;
}

void correlations_add(struct conversion *conversion, struct correlations *correlations,
                      struct call_row call, int64_t id)
{
    struct rows **rows = &correlations->calls.rows;
    if (!*rows)
        *rows = rows_new(sizeof(struct correlation), conversion->share->scratch_folders);
    id = correlation_id(correlations, id);
    correlations->last_id =
        id < correlations->last_id - MOST_OVERTAKEN ? id + (INT64_C(1) << 32) : id;
    if (*rows && call.table == TABLE_cuda_calls)
        *(struct correlation *)rows_append(*rows) =
            (struct correlation){correlations->last_id, call.row, call.start};
}

int64_t node_in_epoch(int64_t node, int64_t id)
{
    uint64_t epoch = ((uint64_t)id + (UINT64_C(1) << (EPOCH_SHIFT - 1))) >> EPOCH_SHIFT;
    return node ? (int64_t)((uint64_t)node ^ epoch * UINT64_C(0x9e3779b97f4a7c15)) : 0;
}

void correlations_sort(struct correlations *correlations)
{
    correlations->calls.key_offset = offsetof(struct correlation, id);
    if (correlations->calls.rows)
        rows_sort(correlations->calls.rows, 0, correlations->calls.key_offset);
}

const struct correlation *correlations_find(struct correlations *correlations, int64_t id)
{
    int64_t found = rows_search(&correlations->calls, id);
    return found < 0 ? NULL : rows_at(correlations->calls.rows, found);
}

void correlations_free(struct correlations *correlations)
{
    rows_free(correlations->calls.rows);
}
