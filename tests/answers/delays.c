/* Planted delays on three ranks. Each wait is printed as the program itself measured it:
 * "case kind rank cause line nanoseconds", so that a loaded machine changes both sides alike. */
#include "../programs/scenario.h"

#include <time.h>

enum { RANKS = 3, DELAY_US = 150000, LARGE = 1 << 20 };

static char data[LARGE];
static long long entered;
static int line;

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

#define TIMED(call) (line = __LINE__, entered = now(), (call))

static void delay(int late)
{
    if (rank == late)
        usleep(DELAY_US);
}

/* Its own MPI calls are not recorded. They also line the ranks up for the next case. */
static void report(const char *name, const char *kind, int waiter, int cause)
{
    long long entries[RANKS];
    PMPI_Allgather(&entered, 1, MPI_LONG_LONG, entries, 1, MPI_LONG_LONG, WORLD);
    if (rank == waiter)
        printf("%s %s %d %d %d %lld\n", name, kind, rank, cause, line, entries[cause] - entered);
    PMPI_Barrier(WORLD);
}

#define REPORT(kind, waiter, cause) report(__func__, kind, waiter, cause)

static void send_late(int from, int to)
{
    delay(from);
    if (rank == from)
        TIMED(MPI_Send(data, 1, MPI_CHAR, to, 0, WORLD));
}

static void receive(void)
{
    send_late(2, 0);
    if (rank == 0)
        TIMED(MPI_Recv(data, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE));
    REPORT("late_sender", 0, 2);
}

static void probe(void)
{
    send_late(0, 1);
    if (rank == 1) {
        TIMED(MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE));
        MPI_Recv(data, 1, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    REPORT("late_sender", 1, 0);
}

static void wait_for_two(void)
{
    MPI_Request requests[2];
    if (rank == 0) {
        MPI_Irecv(data, 1, MPI_CHAR, 1, 0, WORLD, &requests[0]);
        MPI_Irecv(data + 1, 1, MPI_CHAR, 2, 0, WORLD, &requests[1]);
        TIMED(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    }
    delay(1);
    send_late(1, 0);
    send_late(2, 0);
    REPORT("late_sender", 0, 1);
}

static void polls(void)
{
    MPI_Request request;
    send_late(1, 2);
    if (rank == 2) {
        MPI_Irecv(data, 1, MPI_CHAR, 1, 0, WORLD, &request);
        entered = now();
        for (int done = 0; !done;)
            line = __LINE__, MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    REPORT("late_sender", 2, 1);
}

static void large_send(void)
{
    delay(1);
    if (rank == 0)
        TIMED(MPI_Send(data, LARGE, MPI_CHAR, 1, 0, WORLD));
    if (rank == 1)
        TIMED(MPI_Recv(data, LARGE, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE));
    REPORT("late_receiver", 0, 1);
}

static void barrier(void)
{
    delay(1);
    TIMED(MPI_Barrier(WORLD));
    REPORT("wait_at_barrier", 2, 1);
}

static void all_reduce(void)
{
    delay(2);
    TIMED(MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD));
    REPORT("wait_at_nxn", 0, 2);
}

static void started_all_reduce(void)
{
    MPI_Request request;
    delay(0);
    TIMED(MPI_Iallreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD, &request));
    if (rank == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    else
        TIMED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    REPORT("wait_at_nxn", 1, 0);
}

static void reduce(void)
{
    delay(0);
    TIMED(MPI_Reduce(data, data + 8, 1, MPI_INT, MPI_SUM, 1, WORLD));
    REPORT("early_reduce", 1, 0);
}

static void broadcast(void)
{
    delay(1);
    TIMED(MPI_Bcast(data, 1, MPI_INT, 1, WORLD));
    REPORT("late_broadcast", 2, 1);
}

static void scan(void)
{
    delay(1);
    TIMED(MPI_Scan(data, data + 8, 1, MPI_INT, MPI_SUM, WORLD));
    REPORT("early_scan", 2, 1);
}

static void fence(void)
{
    MPI_Win window;
    void *memory;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    delay(2);
    TIMED(MPI_Win_fence(0, window));
    REPORT("wait_at_fence", 1, 2);
    MPI_Win_free(&window);
}

static void neighbours(void)
{
    MPI_Comm row;
    MPI_Cart_create(WORLD, 1, (int[]){RANKS}, (int[]){0}, 0, &row);
    delay(2);
    TIMED(MPI_Neighbor_allgather(data, 1, MPI_INT, data + 8, 1, MPI_INT, row));
    REPORT("wait_at_neighbors", 1, 2);
    MPI_Comm_free(&row);
}

static void split(void)
{
    MPI_Comm part;
    delay(0);
    TIMED(MPI_Comm_split(WORLD, rank % 2, 0, &part));
    REPORT("wait_at_setup", 2, 0);
    MPI_Comm_free(&part);
}

static void every_kind(void)
{
    void (*cases[])(void) = {
        receive,    probe, wait_for_two,       polls, large_send, barrier, reduce, broadcast,
        all_reduce, scan,  started_all_reduce, fence, neighbours, split};
    PMPI_Barrier(WORLD);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        cases[i]();
}

/* Rank 0 waits for rank 1, which waits for rank 2. */
static void chain(void)
{
    long long began = now();
    for (int i = 0; i < 4; i++)
        delay(2);
    if (rank == 2)
        printf("%lld\n", now() - began);
    if (rank < 2)
        MPI_Recv(data, 1, MPI_CHAR, rank + 1, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank > 0)
        MPI_Send(data, 1, MPI_CHAR, rank - 1, 0, WORLD);
    MPI_Barrier(WORLD);
}

static void balanced(void)
{
    for (int i = 0; i < 4; i++) {
        delay(rank);
        MPI_Sendrecv_replace(data, 1, MPI_CHAR, (rank + 1) % ranks, 0, (rank + ranks - 1) % ranks,
                             0, WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(every_kind), SCENARIO(chain), SCENARIO(balanced), {NULL, NULL}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
