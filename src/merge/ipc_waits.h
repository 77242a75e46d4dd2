/* Ties each wait on an event that ranks share to the latest record of it by any of them. The
 * records and waits of one event meet at its exporter's member. */
#ifndef RANKTRACE_MERGE_IPC_WAITS_H
#define RANKTRACE_MERGE_IPC_WAITS_H

#include "merge/link.h"
#include "merge/share.h"

/* What all holders of an event call it, and the member at which they meet. */
struct shared_event {
    int64_t home;
    int64_t name[2];
};

/* All zeros to begin with. */
struct ipc_waits {
    struct dictionary holders; /* rank, and the event's number there */
    struct ARRAY_OF(struct shared_event) events;
};

void ipc_waits_add(struct ipc_waits *waits, int32_t rank, int64_t event,
                   struct shared_event shared);

/* All members enter (tree.h). `records_before` is the number of event records of the members before
 * this one. Frees `waits`. */
void ipc_waits_tie(const struct link *link, struct ipc_waits *waits, struct share *share,
                   int64_t records_before);

#endif
