#include "merge/tree.h"

#include "core/failure.h"

#include <stdio.h>
#include <string.h>

struct tree tree_of(int member, int members)
{
    struct tree tree = {.parent = member ? member & (member - 1) : -1};
    for (int64_t step = 1; !(member & step) && member + step < members; step *= 2)
        tree.children[tree.child_count++] = member + (int)step;
    return tree;
}

void tree_send(const struct link *link, int to, enum link_tag tag, const void *data, size_t size)
{
    link->send(to, tag, data, size);
    link->settle();
}

/* Every member sends the same size, so the array never has to grow. */
static void receive_exactly(const struct link *link, int from, enum link_tag tag, void *data,
                            size_t size)
{
    link->receive(from, tag, &(struct bytes){data, 0, size});
}

void tree_broadcast(const struct link *link, void *data, size_t size)
{
    struct tree tree = tree_of(link->member, link->members);
    if (tree.parent >= 0)
        receive_exactly(link, tree.parent, TAG_DOWN, data, size);
    for (int i = tree.child_count; i-- > 0;)
        link->send(tree.children[i], TAG_DOWN, data, size);
    if (tree.child_count)
        link->settle();
}

static void combine(enum tree_operation operation, int64_t *into, const int64_t *values,
                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (operation == TREE_SUM)
            into[i] += values[i];
        else if (values[i] > into[i])
            into[i] = values[i];
    }
}

void tree_scan(const struct link *link, enum tree_operation operation, const int64_t *values,
               size_t count, int64_t *before, int64_t *total)
{
    struct tree tree = tree_of(link->member, link->members);
    size_t size = count * sizeof *values;
    int64_t below[TREE_MAX_CHILDREN][TREE_MAX_VALUES] = {0};
    struct {
        int64_t before[TREE_MAX_VALUES], total[TREE_MAX_VALUES];
    } down = {0};

    memcpy(down.total, values, size);
    for (int i = 0; i < tree.child_count; i++) {
        receive_exactly(link, tree.children[i], TAG_UP, below[i], size);
        combine(operation, down.total, below[i], count);
    }
    for (size_t i = 0; i < count; i++)
        down.before[i] = operation == TREE_SUM ? 0 : INT64_MIN;
    if (tree.parent >= 0) {
        tree_send(link, tree.parent, TAG_UP, down.total, size);
        receive_exactly(link, tree.parent, TAG_DOWN, &down, sizeof down);
    }

    if (before)
        memcpy(before, down.before, size);
    if (total)
        memcpy(total, down.total, size);
    /* Each child's values give way to those of all before it. */
    combine(operation, down.before, values, count);
    for (int i = 0; i < tree.child_count; i++) {
        int64_t own[TREE_MAX_VALUES];
        memcpy(own, below[i], size);
        memcpy(below[i], down.before, size);
        combine(operation, down.before, own, count);
    }
    for (int i = tree.child_count; i-- > 0;) {
        memcpy(down.before, below[i], size);
        tree_send(link, tree.children[i], TAG_DOWN, &down, sizeof down);
    }
}

bool tree_agree(const struct link *link)
{
    struct tree tree = tree_of(link->member, link->members);
    char first[FAILURE_SIZE] = "";
    if (failure())
        snprintf(first, sizeof first, "%s", failure());
    for (int i = 0; i < tree.child_count; i++) {
        char theirs[FAILURE_SIZE] = "";
        receive_exactly(link, tree.children[i], TAG_UP, theirs, sizeof theirs);
        if (!first[0])
            memcpy(first, theirs, sizeof first);
    }
    if (tree.parent >= 0)
        tree_send(link, tree.parent, TAG_UP, first, sizeof first);
    tree_broadcast(link, first, sizeof first);
    if (!first[0])
        return true;
    failure_clear();
    return fail("%s", first);
}
