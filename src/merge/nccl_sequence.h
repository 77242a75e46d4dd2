/* Numbers a rank's NCCL operations without talking to other ranks: NCCL has all members ask for
 * operations, and launch the graphs that hold them, in one order. NCCL's own numbers will not do,
 * since they count each kind of collective apart, and neither replays nor messages. */
#ifndef RANKTRACE_MERGE_NCCL_SEQUENCE_H
#define RANKTRACE_MERGE_NCCL_SEQUENCE_H

#include "merge/nccl_operations.h"

/* Adds a row for each run. `comm` is a key of share->nccl_comms. Until nccl_rows_agree, `peer`
 * and `root` only say which of them `comm_peer` is: 0 for that one, -1 for the other. */
void nccl_add_numbered_rows(struct conversion *conversion, struct nccl_rows *rows);

#endif
