/* Finds the call that made a graph's node, through any number of clones. */
#ifndef RANKTRACE_MERGE_GRAPH_NODES_H
#define RANKTRACE_MERGE_GRAPH_NODES_H

#include "merge/conversion.h"
#include "merge/rows_search.h"

/* All zeros to begin with. Its rows are the caller's to free. */
struct graph_nodes {
    struct rows_search search;
};

void graph_nodes_add(struct conversion *conversion, struct graph_nodes *nodes,
                     const struct graph_node_record *record, int64_t call);

/* Once all are added, and before any is asked for. */
void graph_nodes_resolve(struct graph_nodes *nodes);

/* A row of /cuda/calls, or -1. */
int64_t graph_node_origin(struct graph_nodes *nodes, int64_t node);

#endif
