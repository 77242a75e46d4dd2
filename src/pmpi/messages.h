/* Records what a point-to-point call meant, right after the call itself. Operations on
 * MPI_PROC_NULL are no messages; that is read from the arguments, since MPICH 4.0 leaves it out of
 * the status. Any thread. */
#ifndef RANKTRACE_PMPI_MESSAGES_H
#define RANKTRACE_PMPI_MESSAGES_H

#include "pmpi/wrapper.h"

/* What really arrived is in the status, so one is supplied where the program ignores it. */
#define KEEP_STATUS(status)                                                                        \
    MPI_Status own_status;                                                                         \
    if ((status) == MPI_STATUS_IGNORE)                                                             \
    (status) = &own_status

void record_send(MPI_Comm comm, int dest, int tag, int64_t count, MPI_Datatype type);
void record_posted_receive(MPI_Comm comm, int source, int tag);

/* A receive whose status will not be filled in, as for MPICH's MPI_Isendrecv. */
void record_blind_receive(MPI_Comm comm, int source, int tag);

/* What each start of a persistent request will post. */
void record_send_pattern(MPI_Comm comm, int dest, int tag, int64_t count, MPI_Datatype type);
void record_receive_pattern(MPI_Comm comm, int source, int tag);

/* Ends a blocking receive. True if it took its message, which a truncated one did. */
bool leave_receive(const struct call *call, int result, MPI_Comm comm, int source,
                   const MPI_Status *status);

void record_probe(MPI_Comm comm, int source, const MPI_Status *status);

/* A matched probe takes its message out of the matching order, so the receive begins there. */
void record_match(MPI_Comm comm, int source, const MPI_Message *message, const MPI_Status *status);
void record_matched_receive(int64_t handle, const MPI_Message *place, const MPI_Request *request);

void record_partitioned(void);

#endif
