/* Finds the get of each IPC handle that was opened. Those of one handle meet at the member that its
 * number picks, so no member sees more than its part of the job's handles. */
#ifndef RANKTRACE_MERGE_IPC_HANDLES_H
#define RANKTRACE_MERGE_IPC_HANDLES_H

#include "core/hash.h"
#include "merge/route.h"
#include "merge/share.h"

/* When a call began and ended; both are -1 for no call. */
struct call_span {
    int64_t start, end;
};

static inline struct call_span cuda_call_span(struct share *share, int64_t call)
{
    if (call < 0 || call >= share->tables[TABLE_cuda_calls]->count)
        return (struct call_span){-1, -1};
    const struct cuda_calls_row *row = rows_at(share->tables[TABLE_cuda_calls], call);
    return (struct call_span){row->start, row->end};
}

/* A get or an open. */
struct handle_use {
    int64_t to;     /* from handle_home */
    int64_t handle; /* with the kind in its lowest bit */
    int64_t time;   /* when a get began, or an open ended */
    int64_t clock_error;
    uint64_t host; /* a hash of the name */
    int32_t member, rank;
    int64_t is_open;
    int64_t row; /* a get's of cuda/ipc in the file, an open's of its member's links */
    int64_t bytes, allocation, event;
    int64_t allocated_at;
    struct call_span freed;
};

/* `get.rank` is -1 if the job has none. */
struct handle_match {
    int64_t to;
    struct handle_use open, get;
};

static inline int64_t handle_home(const struct link *link, int64_t handle)
{
    return (int64_t)(hash_mix(0, (uint64_t)handle) % (uint64_t)link->members);
}

/* All members enter (tree.h). Frees `uses`, and gives a struct handle_match for each of this
 * member's opens, in the order of their rows. After a failure either may be NULL. */
struct rows *ipc_handles_match(const struct link *link, struct rows *uses);

#endif
