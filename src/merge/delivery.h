/* Carries orders from every member to the writer process, which member 0 starts. A member's batch
 * leaves only when member 0 has room to take it, so nobody's memory grows with the trace. Errors
 * are failures (failure.h). */
#ifndef RANKTRACE_MERGE_DELIVERY_H
#define RANKTRACE_MERGE_DELIVERY_H

#include "merge/link.h"
#include "merge/writer_protocol.h"

struct delivery {
    const struct link *link;
    int writer;
    bool writer_gone;
    bool sends;
    int64_t senders; /* that have not finished */
    struct bytes batch, incoming;
};

void delivery_open(struct delivery *delivery, const struct link *link, const char *output);

/* All members enter (tree.h), before any order. One that has none sends nothing to member 0. */
void delivery_begin(struct delivery *delivery, bool has_orders);

/* Member 0 passes on other members' orders only after its own first call of delivery_serve. */
void delivery_order(struct delivery *delivery, struct order order, const void *data);
void delivery_serve(struct delivery *delivery);

/* All members enter, once they have no more orders. */
void delivery_drain(struct delivery *delivery);

/* Commits the file if nothing has failed. On member 0 it gives the file's size. */
int64_t delivery_close(struct delivery *delivery);

#endif
