/* The `awaits` steps of functions.txt, which note what a call may block on (core/whereabouts.h),
 * and the reading of those notes for `ranktrace status`. */
#ifndef RANKTRACE_PMPI_AWAITING_H
#define RANKTRACE_PMPI_AWAITING_H

#include "core/whereabouts.h"
#include "pmpi/live_comms.h"
#include "pmpi/posted.h"

static inline __attribute__((always_inline)) void await(enum awaited_kind kind, int64_t comm)
{
    this_whereabouts.calls[LAYER_MPI].awaits = kind;
    this_whereabouts.awaited.comm = comm;
}

static inline __attribute__((always_inline)) void await_receive(MPI_Comm comm, int source, int tag)
{
    await(AWAITS_RECEIVE, HANDLE(comm));
    this_whereabouts.awaited.source = source;
    this_whereabouts.awaited.receive_tag = tag;
}

static inline __attribute__((always_inline)) void await_send(MPI_Comm comm, int dest, int tag)
{
    await(AWAITS_SEND, HANDLE(comm));
    this_whereabouts.awaited.dest = dest;
    this_whereabouts.awaited.send_tag = tag;
}

static inline __attribute__((always_inline)) void await_exchange(MPI_Comm comm, int dest, int tag,
                                                                 int source, int receive_tag)
{
    await_send(comm, dest, tag);
    await_receive(comm, source, receive_tag);
    await(AWAITS_EXCHANGE, HANDLE(comm));
}

/* That of the thread's latest collective, or one that counts for nothing. */
extern _Thread_local struct collective_count *latest_count;
void awaiting_find_count(int64_t handle);

/* MPI forbids two threads to begin collectives on one communicator at once. */
static inline __attribute__((always_inline)) void await_collective(int64_t handle)
{
    await(AWAITS_COLLECTIVE, handle);
    if (__builtin_expect(latest_count->handle != handle, 0))
        awaiting_find_count(handle);
    latest_count->entered++;
}

static inline __attribute__((always_inline)) void
await_requests(enum awaited_kind kind, int count, const void *requests, bool in_fortran)
{
    this_whereabouts.calls[LAYER_MPI].awaits = kind;
    this_whereabouts.awaited.requests = requests;
    this_whereabouts.awaited.request_count = count;
    this_whereabouts.awaited.in_fortran = in_fortran;
}

/* After a call has made a request that is no message, whose handle a message may once have had.
 * `once` is false for a persistent one. */
void awaiting_other_request(unsigned mode, int64_t request, bool once);

/* Only a call of Open MPI turns a Fortran handle into C's, and the control thread may make none. */
enum { FORTRAN_REQUESTS = 1 << 14 };
extern int64_t fortran_requests[FORTRAN_REQUESTS];

static inline int64_t awaiting_fortran_request(MPI_Fint handle, int64_t request)
{
#ifdef OPEN_MPI
    /* It seldom changes, and a store would take the cache line from the other threads. */
    int64_t *known = &fortran_requests[(unsigned)handle % FORTRAN_REQUESTS];
    if (*known != request)
        *known = request;
#endif
    (void)handle;
    return request;
}

/* Within MPI_Init, before any of the program's calls. */
void awaiting_start(void);

/* Appends the items (core/status_items.h) of a thread that is in, or polls with, such a call. For
 * the control thread. */
void awaiting_describe(enum awaited_kind kind, const struct awaited *awaited, struct bytes *out);

#endif
