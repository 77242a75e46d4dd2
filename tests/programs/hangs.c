/* Jobs that hang in known ways, or run until they are told to end. A test finds a line by the mark
 * in its comment. Each rank makes the file ready-RANK once it is about to hang. */
#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>

static int value;
static int sum;

static void ready(void)
{
    char name[32];
    snprintf(name, sizeof name, "ready-%d", rank);
    close(open(name, O_WRONLY | O_CREAT, 0600));
}

static void linger(void)
{
    while (access("go", F_OK) != 0)
        usleep(50000);
}

/* Passes a message round until the file "go" is there. */
static void steady(void)
{
    ready();
    for (int ends = 0; !ends; usleep(10000)) {
        MPI_Sendrecv(&value, 1, MPI_INT, (rank + 1) % ranks, 0, &sum, 1, MPI_INT,
                     (rank + ranks - 1) % ranks, 0, WORLD, MPI_STATUS_IGNORE);
        ends = access("go", F_OK) == 0;
        MPI_Bcast(&ends, 1, MPI_INT, 0, WORLD);
    }
}

static void late(void)
{
    for (int i = 0; i < 6; i++)
        MPI_Barrier(WORLD); /* mark: barrier */
    ready();
    if (rank == 2)
        linger();
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD); /* mark: allreduce */
}

static void missed(void)
{
    ready();
    if (rank != 1)
        MPI_Barrier(WORLD); /* mark: missed */
}

static void mismatched(void)
{
    ready();
    if (rank == 1)
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    else
        MPI_Barrier(WORLD);
}

static void ring(void)
{
    ready();
    int source = rank == 3 ? 1 : (rank + 1) % 3;
    MPI_Recv(&value, 1, MPI_INT, source, 7, WORLD, MPI_STATUS_IGNORE); /* mark: ring */
}

/* Rank 0 has its message from rank 1, and lacks that from rank 3, which lacks a taker. */
static void waitall(void)
{
    MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    ready();
    if (rank == 0) {
        MPI_Irecv(&value, 1, MPI_INT, 1, 11, WORLD, &requests[0]);
        MPI_Irecv(&sum, 1, MPI_INT, 3, 13, WORLD, &requests[2]);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE); /* mark: waitall */
    } else if (rank == 1) {
        MPI_Send(&value, 1, MPI_INT, 0, 11, WORLD);
        MPI_Irecv(&value, 1, MPI_INT, 0, 12, WORLD, &requests[0]);
        for (int done = 0; !done; usleep(1000))
            MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE); /* mark: test */
    } else if (rank == 3) {
        MPI_Ssend(&value, 1, MPI_INT, 2, 14, WORLD);
    } else {
        linger();
    }
}

/* The halves number their ranks backwards. Rank 3 is late for a collective of the odd half, and
 * rank 0 waits for a message from rank 2, which waits for rank 0's part in a collective. */
static void halves(void)
{
    MPI_Comm half;
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    MPI_Comm_dup(half, &copy);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
    MPI_Comm_dup(half, &copy);
    if (rank % 2)
        MPI_Comm_set_name(copy, "odd \"half\"\033[2J");
    ready();
    if (rank == 3)
        linger();
    if (rank == 0)
        MPI_Recv(&value, 1, MPI_INT, 0, MPI_ANY_TAG, copy, MPI_STATUS_IGNORE);
    MPI_Ibarrier(copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void *receive_from_any(void *unused)
{
    pthread_setname_np(pthread_self(), "listener");
    ready();
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, MPI_STATUS_IGNORE); /* mark: any */
    return unused;
}

static void threaded(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, receive_from_any, NULL);
    pthread_join(thread, NULL); /* mark: join */
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(steady),     SCENARIO(late),     SCENARIO(missed),
        SCENARIO(mismatched), SCENARIO(ring),     SCENARIO(waitall),
        SCENARIO(halves),     SCENARIO(threaded), {0}};
    bool threads = argc > 1 && strcmp(argv[1], "threaded") == 0;
    return run_scenario(argc, argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, scenarios);
}
