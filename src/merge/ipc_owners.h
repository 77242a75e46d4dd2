/* Tells the copies to or from imported memory which rank owns it. One thread, one member. */
#ifndef RANKTRACE_MERGE_IPC_OWNERS_H
#define RANKTRACE_MERGE_IPC_OWNERS_H

#include "merge/share.h"

/* All zeros to begin with. */
struct ipc_owners {
    struct dictionary imports; /* rows of cuda/allocations */
    struct ids ranks;
};

void ipc_owners_add(struct ipc_owners *owners, int64_t import, int32_t rank);

/* Fills in cuda/copies and gpu/copies. Frees `owners`. */
void ipc_owners_apply(struct ipc_owners *owners, struct share *share);

#endif
