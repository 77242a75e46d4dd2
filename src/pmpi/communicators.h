/* Records the making, naming and freeing of communicators, right after the call has succeeded. It
 * only asks local questions; merge/comms.h gives each communicator its id. Any thread. */
#ifndef RANKTRACE_PMPI_COMMUNICATORS_H
#define RANKTRACE_PMPI_COMMUNICATORS_H

#include "pmpi/wrapper.h"

/* MPI_COMM_WORLD, MPI_COMM_SELF and the parent of a spawned job. Comes first. */
void record_predefined_comms(void);

/* Does not touch `made`, which after MPI_Comm_idup may not be used yet. */
void record_copied_comm(MPI_Comm parent, MPI_Comm made);

/* `made` may be MPI_COMM_NULL. */
void record_child_comm(MPI_Comm parent, int tag, MPI_Comm made);
void record_unrelated_comm(MPI_Comm made);

/* Looks only at `info`, for the hint that lets messages overtake each other. */
void record_comm_hints(MPI_Comm comm, MPI_Info info);

void record_comm_name(MPI_Comm comm);
void record_comm_free(int64_t handle);

#endif
