/* Takes items from any member to any other, in O(log p) rounds and bounded memory. An item passes
 * only through members between its two ends, so what neighbours exchange burdens no one else. */
#ifndef RANKTRACE_MERGE_ROUTE_H
#define RANKTRACE_MERGE_ROUTE_H

#include "core/failure.h"
#include "merge/link.h"
#include "merge/rows.h"

/* All members enter (tree.h). Each item begins with the int64_t member that it is for. Frees
 * `items` and gives those for this member, in an order that is the same in every run. After a
 * failure either may be NULL. */
struct rows *route(const struct link *link, struct rows *items);

/* Whether item `index` exists and may be used. */
static inline bool has_item(const struct rows *items, int64_t index)
{
    return items && !failure() && index < items->count;
}

#endif
