/* What `ranktrace status` must know of each communicator while the job runs: a number that all its
 * members arrive at without talking, who they are, and how many collectives this rank has entered.
 * A window counts as a copy of its communicator. Any thread; errno is kept. */
#ifndef RANKTRACE_PMPI_LIVE_COMMS_H
#define RANKTRACE_PMPI_LIVE_COMMS_H

#include "core/array.h"
#include "core/records.h"

#include <stdatomic.h>

struct rank_runs ARRAY_OF(struct rank_run);

/* It takes over the runs. `parent` is 0 for none, and `remote` is empty but for an
 * intercommunicator. */
void live_comm_add(int64_t handle, int64_t parent, int64_t tag, struct rank_runs local,
                   struct rank_runs remote);
void live_comm_copy(int64_t handle, int64_t parent);
void live_comm_name(int64_t handle, const char *name);

/* It stays known until its handle is used again, since requests may outlive it. */
void live_comm_free(int64_t handle);

/* One for each handle that there has ever been, so they are found without a lock. */
struct collective_count {
    int64_t handle, entered;
    struct collective_count *next;
};

enum { LIVE_COMM_BITS = 10 };
extern struct collective_count *_Atomic collective_counts[1 << LIVE_COMM_BITS];

static inline struct collective_count *_Atomic *collective_counts_of(int64_t handle)
{
    return &collective_counts[(uint32_t)handle * 0x9e3779b1U >> (32 - LIVE_COMM_BITS)];
}

/* NULL for a handle that is not known. */
static inline struct collective_count *collective_count_of(int64_t handle)
{
    struct collective_count *count =
        atomic_load_explicit(collective_counts_of(handle), memory_order_acquire);
    while (count && __builtin_expect(count->handle != handle, 0))
        count = count->next;
    return count;
}

/* The rest is for the control thread, and appends the items of core/status_items.h. */

/* Gives the communicator's number and turns `*peer`, unless it is negative, into a rank of the job.
 * False if either is not known. */
bool live_comm_translate(int64_t handle, int64_t *id, int *peer);

/* The counts of all, and the members of those that were translated since the last time. */
void live_comms_describe(struct bytes *out);

#endif
