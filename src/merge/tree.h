/* Steps that all members of a merge take together, over a binomial tree in O(log p) rounds. Every
 * member must enter each of them, whether or not it has failed. */
#ifndef RANKTRACE_MERGE_TREE_H
#define RANKTRACE_MERGE_TREE_H

#include "merge/link.h"

enum { TREE_MAX_CHILDREN = 31, TREE_MAX_VALUES = 128 };

/* A child's subtree is the members from it up to the next child. What goes down goes to the last
 * child first, whose subtree is the largest: in any other order it takes O(log² p) rounds. */
struct tree {
    int parent; /* -1 for member 0 */
    int child_count;
    int children[TREE_MAX_CHILDREN];
};

struct tree tree_of(int member, int members);

void tree_send(const struct link *link, int to, enum link_tag tag, const void *data, size_t size);

/* Gives every member the data of member 0. Needs no memory. */
void tree_broadcast(const struct link *link, void *data, size_t size);

enum tree_operation { TREE_SUM, TREE_MAX };

/* Combines `count` values over the members before this one, and over all. Over no member the result
 * is 0 or INT64_MIN. Either output may be NULL. */
void tree_scan(const struct link *link, enum tree_operation operation, const int64_t *values,
               size_t count, int64_t *before, int64_t *total);

/* True if no member has failed. Otherwise each is left with the failure of the first that has. */
bool tree_agree(const struct link *link);

#endif
