/* Records a rank's part in a collective, right after the call has succeeded. The root, MPI_IN_PLACE
 * and the side of an intercommunicator decide which arguments count; the others can be garbage and
 * are never looked at. In place or not, a rank's own block counts on both sides. Any thread. */
#ifndef RANKTRACE_PMPI_COLLECTIVES_H
#define RANKTRACE_PMPI_COLLECTIVES_H

#include "pmpi/blocks.h"

void record_barrier(MPI_Comm comm);
void record_broadcast(MPI_Comm comm, int root, const struct blocks *data);
void record_reduce(MPI_Comm comm, int root, const struct blocks *data);
void record_allreduce(MPI_Comm comm, const struct blocks *data);
void record_exscan(MPI_Comm comm, const struct blocks *data);
void record_reduce_scatter(MPI_Comm comm, const struct blocks *data);

/* `buffer` is the argument that may be MPI_IN_PLACE. */
void record_gather(MPI_Comm comm, int root, const void *buffer, const struct blocks *out,
                   const struct blocks *in);
void record_scatter(MPI_Comm comm, int root, const void *buffer, const struct blocks *out,
                    const struct blocks *in);
void record_allgather(MPI_Comm comm, const void *buffer, const struct blocks *out,
                      const struct blocks *in);
void record_alltoall(MPI_Comm comm, const void *buffer, const struct blocks *out,
                     const struct blocks *in);

/* `personal`: each neighbour is sent a block of its own. */
void record_neighbours(MPI_Comm comm, bool personal, const struct blocks *out,
                       const struct blocks *in);

#endif
