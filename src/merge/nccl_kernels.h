/* Ties a rank's NCCL operations to their launches and kernels. An operation in a graph runs once
 * for each kernel that stems from its launch. NCCL's kernels that are left over are a loss. */
#ifndef RANKTRACE_MERGE_NCCL_KERNELS_H
#define RANKTRACE_MERGE_NCCL_KERNELS_H

#include "merge/nccl_operations.h"

/* Fills in `runs`, in no order, and what is known of gaps. */
void nccl_find_runs(struct conversion *conversion, struct nccl_rows *rows);

#endif
