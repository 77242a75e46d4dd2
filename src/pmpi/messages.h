/* Records what a point-to-point call meant, right after the call itself. Operations on
 * MPI_PROC_NULL are no messages; that is read from the arguments, since MPICH 4.0 leaves it out of
 * the status. `flags` are of enum message_flags. Any thread. */
#ifndef RANKTRACE_PMPI_MESSAGES_H
#define RANKTRACE_PMPI_MESSAGES_H

#include "pmpi/wrapper.h"

#define PARTITIONED_FLAGS (MESSAGE_PATTERN | MESSAGE_PARTITIONED | MESSAGE_NO_STATUS)
#ifdef OPEN_MPI
#define ISENDRECV_FLAGS 0
#else
#define ISENDRECV_FLAGS MESSAGE_NO_STATUS
#endif

/* The lifecycle sets this before it starts the wrappers, if GPUs are being recorded. */
extern bool (*is_gpu_memory)(const void *address);

static inline int kind_of(const void *buffer)
{
    return is_gpu_memory && is_gpu_memory(buffer) ? MESSAGE_ON_GPU : 0;
}

void record_send(MPI_Comm comm, int dest, int tag, int64_t count, MPI_Datatype type, int flags);

/* As it was asked for. `bytes` counts only with MESSAGE_NO_STATUS. */
void record_receive(MPI_Comm comm, int source, int tag, int64_t bytes, int flags);

/* As it arrived. A matched probe takes its message out of the matching order, so it counts. */
void record_arrival(MPI_Comm comm, int source, const MPI_Status *status, int flags);

/* Ends a blocking receive. True if it took its message, which a truncated one did. */
bool leave_receive(const struct call *call, int result, MPI_Comm comm, int source,
                   const MPI_Status *status, const void *buffer);

void record_probe(MPI_Comm comm, int source, const MPI_Status *status);

/* `request_place` is NULL for MPI_Mrecv. */
void record_matched_receive(int64_t message, const void *message_place, int64_t request,
                            const void *request_place, int flags);

#endif
