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

static inline void record_send(MPI_Comm comm, int dest, int tag, int64_t count, MPI_Datatype type,
                               int flags)
{
    if (dest == MPI_PROC_NULL)
        return;
    struct send_record record = {HANDLE(comm), dest, tag, data_bytes(count, type), flags};
    if (!put_send(&this_lane, record) && !(flags & MESSAGE_PATTERN))
        lane_lose(&this_lane, TABLE_mpi_sends);
}

/* As it was asked for. `bytes` counts only with MESSAGE_NO_STATUS. */
static inline void record_receive(MPI_Comm comm, int source, int tag, int64_t bytes, int flags)
{
    if (source == MPI_PROC_NULL)
        return;
    struct receive_record record = {HANDLE(comm), source == MPI_ANY_SOURCE ? RECORD_ANY : source,
                                    tag == MPI_ANY_TAG ? RECORD_ANY : tag, bytes, flags};
    if (!put_receive(&this_lane, record) && !(flags & MESSAGE_PATTERN))
        lane_lose(&this_lane, TABLE_mpi_receives);
}

/* As it arrived. A matched probe takes its message out of the matching order, so it counts. */
void record_arrival(MPI_Comm comm, int source, const MPI_Status *status, int flags);

/* Ends a blocking receive. True if it took its message, which a truncated one did. */
static inline bool leave_receive(const struct call *call, int result, MPI_Comm comm, int source,
                                 const MPI_Status *status, const void *buffer)
{
    wrapper_leave(call, result);
    bool taken = has_taken_effect(result);
    if (taken && source != MPI_PROC_NULL)
        record_receive(comm, status->MPI_SOURCE, status->MPI_TAG,
                       arrived_bytes(status, result != MPI_SUCCESS), kind_of(buffer));
    return taken;
}

void record_probe(MPI_Comm comm, int source, const MPI_Status *status);

/* `request_place` is NULL for MPI_Mrecv. */
void record_matched_receive(int64_t message, const void *message_place, int64_t request,
                            const void *request_place, int flags);

#endif
