/* Brings bytes from runs of consecutive members to the first of each run, in O(log p) rounds and
 * messages. Several gatherings, each with runs of its own, share those messages. */
#ifndef RANKTRACE_MERGE_GATHERING_H
#define RANKTRACE_MERGE_GATHERING_H

#include "merge/link.h"

/* A member may both give to an earlier one, as the last of its run, and lead the next run. */
struct gathering {
    bool leads;
    struct bytes given; /* used up; what comes before the first leader is dropped */
    struct bytes taken; /* by a leader: what its run gave, in the order of the members */
};

/* All members enter (tree.h), with the same count of at most TREE_MAX_VALUES. After a failure
 * anywhere, `taken` may lack what any member gave. */
void gather(const struct link *link, struct gathering *gatherings, size_t count);

#endif
