/* What one rank's records say of its NCCL operations, as the steps of nccl_rows.c share it. */
#ifndef RANKTRACE_MERGE_NCCL_OPERATIONS_H
#define RANKTRACE_MERGE_NCCL_OPERATIONS_H

#include "merge/conversion.h"

/* A member of a communicator: the key of share->nccl_comms. `ordinal` keeps apart the
 * communicators to which NCCL gave one hash. */
struct nccl_member_key {
    int64_t hash;
    int32_t ordinal, comm_rank, world_rank, size, nodes, name;
};

struct nccl_member {
    bool known, tells_calls;
    int32_t key, comm_rank;
    int64_t batch;                   /* the one that has had no launch yet, or -1 */
    int64_t last_batch;              /* or -1 */
    int64_t first_capture;           /* INT64_MAX if there was none */
    int64_t unseen_from;             /* from here on its graphs may have run in a pause */
    int64_t collectives, unrecorded; /* the first includes the second */
    unsigned doubts;                 /* enum nccl_doubt */
};

/* The operations that a member asked for between two of its launches, and the launches that
 * followed. Each launch has a plan, which either came right after it or was deferred. */
struct nccl_batch {
    int64_t first_launch, last_launch; /* or -1 */
    int32_t launches, followed, deferred;
};

struct nccl_launch {
    int64_t call, batch, next; /* each may be -1 */
    bool followed;
};

struct nccl_operation {
    int64_t time, bytes, number;
    int64_t unrecorded; /* its member's collectives before it that were only counted */
    unsigned doubts;
    int64_t batch, launch, call, kernel; /* each may be -1 */
    int32_t member, name, datatype, algorithm, protocol, peer;
    int32_t deferred_plan; /* its plan's place among the batch's deferred ones, or -1 */
    bool known, message, captured, planned;
};

/* One time that an operation ran. */
struct nccl_run {
    int64_t operation, time, call, kernel;
};

/* All zeros to begin with. Operations and launches lie at their id - 1. */
struct nccl_rows {
    bool begun, wanted;
    struct ARRAY_OF(struct nccl_member) members;
    struct rows *operations, *launches, *batches, *runs;
    int64_t uncounted_from; /* from here on some operations may have no run */
    int64_t kernels_lost_from;
    int64_t partial_launches; /* they ran operations that were asked for in a pause */
};

#endif
