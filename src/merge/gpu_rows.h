/* Makes the rows of what GPUs did, and ties each to the call that launched it. */
#ifndef RANKTRACE_MERGE_GPU_ROWS_H
#define RANKTRACE_MERGE_GPU_ROWS_H

#include "merge/conversion.h"

/* All zeros to begin with. */
struct gpu_rows {
    struct rows *launches;
    int64_t last_id;
    struct dictionary streams, samples, samplers; /* numbered as this rank's rows of their tables */
};

/* False if the record is of another kind. */
bool gpu_rows_take(struct conversion *conversion, struct gpu_rows *gpu,
                   const struct lane_position *position, const struct record *record);

/* Finds the launches, sorts the rows, and frees the state. */
void gpu_rows_end(struct conversion *conversion, struct gpu_rows *gpu);

#endif
