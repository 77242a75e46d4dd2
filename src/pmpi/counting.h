/* The steps of functions.txt that keep the count of messages and collectives through a pause
 * (pause.h). `request` is 0 for a blocking call, and `place` is the program's variable. */
#ifndef RANKTRACE_PMPI_COUNTING_H
#define RANKTRACE_PMPI_COUNTING_H

#include "pmpi/followed.h"
#include "pmpi/pause.h"
#include "pmpi/posted.h"

/* These two are for calls that are recorded. */
static inline void follow_send(unsigned mode, int64_t request, MPI_Comm comm, int dest, int tag)
{
    posted_remember(mode, request, send_envelope(comm, dest, tag));
}

static inline struct envelope follow_receive(unsigned mode, int64_t request, const void *place,
                                             MPI_Comm comm, int source, int tag)
{
    struct envelope envelope = receive_envelope(comm, source, tag);
    posted_remember(mode, request, envelope);
    if (envelope_is_wild(envelope))
        follow_wildcard(mode, request, place, envelope);
    return envelope;
}

static inline void count_send(unsigned mode, int64_t request, MPI_Comm comm, int dest, int tag)
{
    follow_send(mode, request, comm, dest, tag);
    if (dest != MPI_PROC_NULL)
        pause_count(mode, send_envelope(comm, dest, tag));
}

static inline void count_receive(unsigned mode, int64_t request, const void *place, MPI_Comm comm,
                                 int source, int tag)
{
    struct envelope envelope = follow_receive(mode, request, place, comm, source, tag);
    if (source != MPI_PROC_NULL && !envelope_is_wild(envelope))
        pause_count(mode, envelope);
}

static inline void count_arrival(unsigned mode, MPI_Comm comm, int source, const MPI_Status *status)
{
    if (source != MPI_PROC_NULL)
        pause_count(mode, envelope_of(ENVELOPE_RECEIVE, comm, status->MPI_SOURCE, status->MPI_TAG));
}

static inline void count_collective(unsigned mode, MPI_Comm comm)
{
    pause_count(mode, envelope_of(ENVELOPE_COLLECTIVE, comm, 0, 0));
}

/* MPI_Isendrecv, paused or not. Its request has two envelopes, and under MPICH no status. */
void follow_exchange(unsigned mode, int64_t request, const void *place, MPI_Comm comm, int source,
                     int tag);

#endif
