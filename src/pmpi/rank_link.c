#include "pmpi/rank_link.h"

#include "core/clock.h"
#include "core/failure.h"
#include "merge/tree.h"
#include "pmpi/waiting.h"

#include <limits.h>

#define LEAST_BARRIER_NS INT64_C(3000000000)

enum { MAX_SENDING = TREE_MAX_CHILDREN };

static struct {
    MPI_Comm comm;
    struct link link;
    int sending;
    MPI_Request sends[MAX_SENDING];
} ranks;

static void check(bool succeeded)
{
    if (!succeeded)
        failure_set("MPI could not carry a message between ranks");
}

static void link_settle(void)
{
    while (ranks.sending > 0)
        check(wait_for(&ranks.sends[--ranks.sending], -1));
}

/* Synchronous, so that no rank is flooded with what it has not asked for yet. */
static void link_send(int to, enum link_tag tag, const void *data, size_t size)
{
    if (size > INT_MAX) {
        failure_set("the ranks' names and call sites take more than 2 GiB");
        size = 0;
    }
    if (ranks.sending == MAX_SENDING)
        link_settle();
    bool started = pmpi.Issend(data, (int)size, pmpi.byte, to, (int)tag, ranks.comm,
                               &ranks.sends[ranks.sending]) == MPI_SUCCESS;
    ranks.sending += started;
    check(started);
}

static bool probe(int from, enum link_tag tag, MPI_Status *status)
{
    int found = 0;
    check(pmpi.Iprobe(from, (int)tag, ranks.comm, &found, status) == MPI_SUCCESS);
    return found;
}

static bool link_has_message(enum link_tag tag)
{
    return probe(MPI_ANY_SOURCE, tag, MPI_STATUS_IGNORE);
}

static void link_receive(int from, enum link_tag tag, struct bytes *into)
{
    MPI_Status status;
    for (int64_t since = clock_monotonic_ns();
         !probe(from == LINK_ANY_MEMBER ? MPI_ANY_SOURCE : from, tag, &status);)
        wait_a_little(since);
    size_t size = (size_t)status_bytes(&status);
    into->count = ARRAY_RESERVE(into, size) ? size : 0;
    MPI_Request request;
    check(pmpi.Irecv(into->at, (int)into->count, pmpi.byte, status.MPI_SOURCE, (int)tag, ranks.comm,
                     &request) == MPI_SUCCESS &&
          wait_for(&request, -1));
}

/* Open MPI gives each non-blocking collective of a communicator the next internal tag, and about
 * the 24th gets one that MPI_Dist_graph_create also uses, which then hangs. Copying the world has
 * moved the program towards those tags, so it is moved past them. */
static void pass_clashing_tags(void)
{
#ifdef OPEN_MPI
    enum { BARRIERS = 28 };
    MPI_Request requests[BARRIERS];
    int started = 0;
    while (started < BARRIERS && pmpi.Ibarrier(pmpi.world, &requests[started]) == MPI_SUCCESS)
        started++;
    while (started-- > 0)
        wait_for(&requests[started], -1);
#endif
}

/* A rank that has given up still helps the copy along whenever it calls MPI, so a late rank could
 * complete it alone. It cannot pass the barrier alone. But the others can pass it while a rank
 * gives up in it, and would then wait for that rank for ever; so there even a short limit is long.
 */
const struct link *rank_link_open(int64_t limit_ns)
{
    MPI_Request request;
    if (pmpi.Comm_idup(pmpi.world, &ranks.comm, &request) != MPI_SUCCESS ||
        !wait_for(&request, limit_ns))
        return NULL;
    pmpi.Comm_set_errhandler(ranks.comm, pmpi.errors_return);
    if (pmpi.Ibarrier(ranks.comm, &request) != MPI_SUCCESS ||
        !wait_for(&request, limit_ns > LEAST_BARRIER_NS ? limit_ns : LEAST_BARRIER_NS))
        return NULL;
    pass_clashing_tags();
    ranks.link = (struct link){.send = link_send,
                               .settle = link_settle,
                               .receive = link_receive,
                               .has_message = link_has_message};
    pmpi.Comm_rank(ranks.comm, &ranks.link.member);
    pmpi.Comm_size(ranks.comm, &ranks.link.members);
    return &ranks.link;
}

void rank_link_close(void)
{
    pmpi.Comm_free(&ranks.comm);
}

MPI_Comm rank_link_comm(void)
{
    return ranks.comm;
}
