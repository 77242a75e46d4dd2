/* Makes the rows of NCCL operations: this file gathers the records, nccl_kernels.c finds what ran,
 * nccl_sequence.c numbers it, and nccl_members.c joins the ranks' communicators. */
#ifndef RANKTRACE_MERGE_NCCL_ROWS_H
#define RANKTRACE_MERGE_NCCL_ROWS_H

#include "merge/call_rows.h"
#include "merge/nccl_operations.h"
#include "merge/numbering.h"

/* False if the record is of another kind. */
bool nccl_rows_take(struct conversion *conversion, struct nccl_rows *rows,
                    struct thread_calls *calls, const struct record *record);

/* After the rank's calls and GPU work are final. Frees the state. */
void nccl_rows_end(struct conversion *conversion, struct nccl_rows *rows);

/* All members enter (tree.h), once the texts have their numbers and before rows are counted. */
void nccl_rows_agree(const struct link *link, struct share *share, struct numbering *numbering);

#endif
