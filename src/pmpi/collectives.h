/* Records a rank's part in a collective, right after the call has succeeded. The root, MPI_IN_PLACE
 * and the side of an intercommunicator decide which arguments count; the others can be garbage and
 * are never looked at. In place or not, a rank's own block counts on both sides. Any thread. */
#ifndef RANKTRACE_PMPI_COLLECTIVES_H
#define RANKTRACE_PMPI_COLLECTIVES_H

#include "pmpi/wrapper.h"

/* The blocks of a buffer, one for each rank. */
struct blocks {
    int64_t count;
    const void *counts; /* in place of `count`: int or MPI_Count, as count_size says */
    size_t count_size;
    MPI_Datatype type;
    const MPI_Datatype *types; /* in place of `type` */
};

#define SAME(n, t) (&(struct blocks){.count = (n), .type = (t)})
#define EACH(n, t) (&(struct blocks){.counts = (n), .count_size = sizeof *(n), .type = (t)})
#define TYPED(n, t) (&(struct blocks){.counts = (n), .count_size = sizeof *(n), .types = (t)})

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
