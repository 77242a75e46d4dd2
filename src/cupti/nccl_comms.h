/* This process's parts in NCCL communicators. They are kept from NCCL's first word of them until
 * the process ends: recording may begin later, and NCCL's proxy thread may name one that has been
 * destroyed. Any thread. */
#ifndef RANKTRACE_CUPTI_NCCL_COMMS_H
#define RANKTRACE_CUPTI_NCCL_COMMS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct nccl_comm {
    uint32_t id;
    int version; /* of the interface that its NCCL speaks */
    int *mask;   /* NCCL's, which it reads at each operation */

    /* Before version 4 `size` and `nodes` stay -1, and the rest comes with the first task. */
    atomic_bool identified;
    uint64_t hash;
    int size, nodes, rank;
    char name[128];

    atomic_bool described; /* in the spool */
    /* What it did before recording began, and in pauses: so many collectives, and enum nccl_doubt.
     */
    atomic_int_fast64_t earlier;
    atomic_uint doubts;
    /* Whether the operations since its last launch include a recorded one, and another. */
    atomic_bool has_recorded, has_unrecorded;

    bool chained;
    void *chained_context;
};

/* NULL when memory runs out. */
struct nccl_comm *nccl_comm_new(int version, int *mask);
void nccl_comm_identify(struct nccl_comm *comm, uint64_t hash, int rank, const char *name);

/* Ids count from 0. NULL past the last. */
struct nccl_comm *nccl_comm_at(uint32_t id);

/* What NCCL holds for a communicator is no address: a proxy thread that works for another process
 * passes that process's contexts, for which nccl_comm_of gives NULL. */
void *nccl_comm_context(const struct nccl_comm *comm);
struct nccl_comm *nccl_comm_of(const void *context);

#endif
