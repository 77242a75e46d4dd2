/* A rank sends to itself: the cheapest calls that still carry a message. */
#include <mpi.h>
#include <stddef.h>

#include "workload.h"

static int self;

const char *workload_prepare(void)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &self);
    return NULL;
}

/* MPICH spells MPI_STATUSES_IGNORE as a small address, which gcc takes for an array too short. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

long workload_run(long repeats)
{
    for (long message = 0; message < repeats; message++) {
        long received;
        MPI_Request requests[2];
        MPI_Irecv(&received, 1, MPI_LONG, self, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&message, 1, MPI_LONG, self, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return 3 * repeats;
}
