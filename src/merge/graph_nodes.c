#include "merge/graph_nodes.h"

#include "merge/rows_sort.h"

/* Only a damaged spool has longer chains than this that are not resolved on the way. */
enum { MAX_CLONINGS = 1000 };

struct node {
    int64_t id, original, call;
};

void graph_nodes_add(struct conversion *conversion, struct graph_nodes *nodes,
                     const struct graph_node_record *record, int64_t call)
{
    struct rows **rows = &nodes->search.rows;
    if (*rows || (*rows = rows_new(sizeof(struct node), conversion->share->scratch_folders)))
        *(struct node *)rows_append(*rows) = (struct node){record->node, record->original, call};
}

static struct node node_at(struct graph_nodes *nodes, int64_t index)
{
    return index < 0 ? (struct node){.call = -1}
                     : *(const struct node *)rows_at(nodes->search.rows, index);
}

/* A clone is also announced as a new node, and it is the clone that counts. */
void graph_nodes_resolve(struct graph_nodes *nodes)
{
    struct rows *rows = nodes->search.rows;
    if (!rows)
        return;
    rows_sort(rows, 0, offsetof(struct node, id));
    for (int64_t i = 1; i < rows->count; i++) {
        struct node before = node_at(nodes, i - 1);
        struct node node = node_at(nodes, i);
        if (node.id == before.id && !node.original)
            ((struct node *)rows_edit(rows, i))->original = before.original;
    }
    for (int64_t i = 0; i < rows->count; i++) {
        struct node node = node_at(nodes, i);
        int64_t id = node.id;
        for (int step = 0; node.original && step < MAX_CLONINGS; step++)
            node = node_at(nodes, rows_search(&nodes->search, node.original));
        *(struct node *)rows_edit(rows, i) = (struct node){id, 0, node.original ? -1 : node.call};
    }
}

int64_t graph_node_origin(struct graph_nodes *nodes, int64_t node)
{
    return node ? node_at(nodes, rows_search(&nodes->search, node)).call : -1;
}
