/* MPI from several threads of each of two ranks. */
#include "scenario.h"

#include <pthread.h>

enum { THREADS = 4 };

static char out[256];

static void in_threads(int count, void *(*work)(void *))
{
    pthread_t threads[THREADS];
    for (long i = 0; i < count; i++)
        EXPECT(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* With itself, so that threads which outnumber the cores need not wait for each other. */
static void *exchange(void *tag)
{
    char in[256];
    for (long i = 0; i < number; i++) {
        MPI_Request requests[2];
        MPI_Irecv(in, sizeof in, MPI_BYTE, rank, (int)(long)tag, WORLD, &requests[0]);
        MPI_Isend(out, (int)(i % 251), MPI_BYTE, rank, (int)(long)tag, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void together(void)
{
    in_threads(THREADS, exchange);
}

static MPI_Request handed_over;

static void *complete_handed_over(void *unused)
{
    MPI_Wait(&handed_over, MPI_STATUS_IGNORE);
    return unused;
}

static void passing(void)
{
    char in[256];
    for (long i = 0; i < number; i++) {
        MPI_Irecv(in, sizeof in, MPI_BYTE, rank, 0, WORLD, &handed_over);
        MPI_Send(out, (int)(i % 251), MPI_BYTE, rank, 0, WORLD);
        in_threads(1, complete_handed_over);
    }
}

static void *send_and_wait(void *index)
{
    MPI_Sendrecv(out, (int)(long)index + 1, MPI_BYTE, 1, 0, NULL, 0, MPI_BYTE, 1,
                 1 + (int)(long)index, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

/* Neither of rank 0's calls can end before both have begun. */
static void racing(void)
{
    char in[256];
    if (rank == 0) {
        in_threads(2, send_and_wait);
        MPI_Send(out, 3, MPI_BYTE, 1, 0, WORLD);
        return;
    }
    for (int i = 0; i < 3; i++) {
        MPI_Recv(in, sizeof in, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        for (int tag = 1; i == 1 && tag <= 2; tag++)
            MPI_Send(NULL, 0, MPI_BYTE, 0, tag, WORLD);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(together), SCENARIO(passing), SCENARIO(racing), {0}};
    return run_scenario(argc, argv, MPI_THREAD_MULTIPLE, scenarios);
}
