/* What an operation is numbered by, in the program's own handles and ranks. */
#ifndef RANKTRACE_PMPI_ENVELOPE_H
#define RANKTRACE_PMPI_ENVELOPE_H

#include "core/hash.h"
#include "core/records.h"
#include "pmpi/library.h"

/* Two words, so that it travels in registers. */
struct envelope {
    int64_t comm;
    uint64_t rest; /* the tag, the peer + 1, and two bits of enum envelope_kind */
};

static inline struct envelope envelope_of(enum envelope_kind kind, MPI_Comm comm, int peer, int tag)
{
    return (struct envelope){HANDLE(comm),
                             (uint64_t)(uint32_t)tag << 32 | (uint32_t)(peer + 1) << 2 | kind};
}

/* An operation on MPI_PROC_NULL gets one that no message has. */
static inline struct envelope send_envelope(MPI_Comm comm, int dest, int tag)
{
    return envelope_of(dest == MPI_PROC_NULL ? ENVELOPE_COLLECTIVE : ENVELOPE_SEND, comm, dest,
                       tag);
}

static inline struct envelope receive_envelope(MPI_Comm comm, int source, int tag)
{
    return envelope_of(source == MPI_PROC_NULL ? ENVELOPE_COLLECTIVE : ENVELOPE_RECEIVE, comm,
                       source == MPI_ANY_SOURCE ? RECORD_ANY : source,
                       tag == MPI_ANY_TAG ? RECORD_ANY : tag);
}

static inline enum envelope_kind envelope_kind(struct envelope envelope)
{
    return (enum envelope_kind)(envelope.rest & 3);
}

static inline int envelope_peer(struct envelope envelope)
{
    return (int)((uint32_t)envelope.rest >> 2) - 1;
}

static inline int envelope_tag(struct envelope envelope)
{
    return (int32_t)(envelope.rest >> 32);
}

static inline bool envelope_is_wild(struct envelope envelope)
{
    return envelope_kind(envelope) == ENVELOPE_RECEIVE &&
           (envelope_peer(envelope) == RECORD_ANY || envelope_tag(envelope) == RECORD_ANY);
}

static inline uint64_t envelope_hash(struct envelope envelope)
{
    return hash_mix((uint64_t)envelope.comm << 7, envelope.rest);
}

#endif
