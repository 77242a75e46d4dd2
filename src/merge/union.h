/* Joins the members' dictionaries into one, up the tree, and tells each member what its own numbers
 * became, down the tree. All members enter both steps (tree.h). */
#ifndef RANKTRACE_MERGE_UNION_H
#define RANKTRACE_MERGE_UNION_H

#include "core/dictionary.h"
#include "merge/tree.h"

struct dictionary_union {
    /* Set this if each key begins with the int32_t number of an earlier key, or -1. */
    bool has_parents;
    /* After union_gather: the keys of this member's subtree, so all of them on member 0, and how
     * many members have each. */
    struct dictionary keys;
    struct longs holders;
    struct ids own, children[TREE_MAX_CHILDREN];
};

void union_gather(const struct link *link, struct dictionary_union *joined,
                  const struct dictionary *own);

/* Member 0 may pass `renamed` to give each joined key another number. Fills `result` with the
 * number that each of this member's keys now has. */
void union_scatter(const struct link *link, struct dictionary_union *joined,
                   const struct ids *renamed, struct ids *result);

void union_free(struct dictionary_union *joined);

#endif
