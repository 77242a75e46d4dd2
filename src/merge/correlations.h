/* Which call of a rank has which of CUPTI's correlation ids. Those have 32 bits, wrap, and begin
 * anew whenever CUPTI is attached; here they become ids that are unique. */
#ifndef RANKTRACE_MERGE_CORRELATIONS_H
#define RANKTRACE_MERGE_CORRELATIONS_H

#include "merge/conversion.h"
#include "merge/rows_search.h"

struct correlation {
    int64_t id, call, start;
};

/* All zeros to begin with. */
struct correlations {
    struct rows_search calls;
    int64_t last_id;
};

/* These four take CUPTI's ids, in order of time. The last two give the unique one. */
void correlations_begin_epoch(struct correlations *correlations, int64_t epoch);
void correlations_add(struct conversion *conversion, struct correlations *correlations,
                      struct call_row call, int64_t id);
int64_t correlation_id(const struct correlations *correlations, int64_t id);
int64_t correlation_id_of_work(struct correlations *correlations, int64_t id);

/* An id for a graph's node that differs from those of other epochs than the unique id's. */
int64_t node_in_epoch(int64_t node, int64_t id);

/* Once all are added and sorted. NULL if no call had that unique id. Valid until the next. */
void correlations_sort(struct correlations *correlations);
const struct correlation *correlations_find(struct correlations *correlations, int64_t id);

void correlations_free(struct correlations *correlations);

#endif
