/* Makes the rows of what GPUs did, and ties each to the call that launched it. It leads the makers
 * of the other rows of CUDA. */
#ifndef RANKTRACE_MERGE_GPU_ROWS_H
#define RANKTRACE_MERGE_GPU_ROWS_H

#include "merge/argument_rows.h"
#include "merge/correlations.h"
#include "merge/graph_nodes.h"
#include "merge/sample_rows.h"

/* All zeros to begin with. */
struct gpu_rows {
    struct correlations correlations;
    struct graph_nodes nodes;
    struct argument_rows arguments;
    struct sample_rows samples;
};

/* False if the record is of another kind. */
bool gpu_rows_take(struct conversion *conversion, struct gpu_rows *gpu,
                   struct lane_position *position, const struct record *record);

/* Finds the launches, sorts the rows, and frees the state. */
void gpu_rows_end(struct conversion *conversion, struct gpu_rows *gpu);

#endif
