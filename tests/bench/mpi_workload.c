/* A rank sends to itself: the cheapest calls that still carry a message. Each thread has its own
 * communicator. With the word `new-tags` no tag comes twice, and with `open-request` a wildcard
 * receive stays open from before the first message until after the last. */
#include <mpi.h>
#include <stddef.h>

#include "workload.h"

/* MPICH spells MPI_STATUSES_IGNORE as a small address, which gcc takes for an array too short. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

static int self, tag_step, greatest_tag;
static MPI_Comm comms[WORKLOAD_THREADS];
static _Thread_local int next_tag;

static MPI_Request lasting[2];
static long lasting_message;

const char *workload_prepare(void)
{
    int *bound;
    int found;
    MPI_Comm_rank(MPI_COMM_WORLD, &self);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&bound, &found);
    greatest_tag = *bound;
    tag_step = timer_has_word("new-tags");
    comms[0] = MPI_COMM_WORLD;
    for (int thread = 1; timer_has_word("threads") && thread < WORKLOAD_THREADS; thread++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[thread]);
    if (timer_has_word("open-request"))
        MPI_Irecv(&lasting_message, 1, MPI_LONG, MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &lasting[0]);
    return NULL;
}

long workload_run(int thread, long repeats)
{
    MPI_Comm comm = comms[thread];
    int tag = next_tag;
    for (long message = 0; message < repeats; message++) {
        long received;
        MPI_Request requests[2];
        MPI_Irecv(&received, 1, MPI_LONG, self, tag, comm, &requests[0]);
        MPI_Isend(&message, 1, MPI_LONG, self, tag, comm, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        tag = tag < greatest_tag ? tag + tag_step : 0;
    }
    next_tag = tag;
    return 3 * repeats;
}

long workload_finish(void)
{
    long message = 0;
    if (!timer_has_word("open-request"))
        return 0;
    MPI_Isend(&message, 1, MPI_LONG, 0, 0, MPI_COMM_SELF, &lasting[1]);
    MPI_Waitall(2, lasting, MPI_STATUSES_IGNORE); /* NOLINT: workload_prepare began the first */
    return 3;
}
