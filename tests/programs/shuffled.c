/* A random legal program, the same on every rank for one seed: shuffled SEED. In each round ranks
 * exchange messages on several communicators, receive them with wildcards, and complete in a random
 * order. Every message of the job has a different size. */
#include "scenario.h"

enum { ROUNDS = 25, MESSAGES = 40, COMMS = 3, ROOM = ROUNDS * MESSAGES + 1 };

static unsigned long long state;

static int below(int limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)((state >> 33) % (unsigned)limit);
}

static void complete(MPI_Request *requests, int count, int how)
{
    int indices[2 * MESSAGES];
    int done = 0;
    int flag = 0;
    for (int i = 0; how == 0 && i < count; i++)
        MPI_Wait(&requests[(i * 83 + 7) % count], MPI_STATUS_IGNORE);
    while (how == 1 && done != MPI_UNDEFINED)
        MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
    while (how == 2 && !(flag && done == MPI_UNDEFINED))
        MPI_Testany(count, requests, &done, &flag, MPI_STATUS_IGNORE);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

/* In a round a communicator's receives all leave the same things open, so each finds a message. */
static void play_round(int round, const MPI_Comm comms[COMMS])
{
    static char out[ROOM];
    static char in[MESSAGES][ROOM];
    MPI_Request requests[2 * MESSAGES];
    int count = 0;
    int open[COMMS] = {below(4), below(4), below(4)};
    for (int i = 0; i < MESSAGES; i++) {
        int comm = below(COMMS);
        int from = below(ranks);
        int to = below(ranks);
        int tag = below(3);
        int me;
        MPI_Comm_rank(comms[comm], &me);
        if (me == to)
            MPI_Irecv(in[i], ROOM, MPI_BYTE, open[comm] & 1 ? MPI_ANY_SOURCE : from,
                      open[comm] & 2 ? MPI_ANY_TAG : tag, comms[comm], &requests[count++]);
        if (me == from)
            (i % 2 ? MPI_Isend : MPI_Issend)(out, round * MESSAGES + i + 1, MPI_BYTE, to, tag,
                                             comms[comm], &requests[count++]);
    }
    complete(requests, count, (below(4) + rank) % 4);
    MPI_Barrier(WORLD);
}

static void seeded(void)
{
    state = (unsigned long long)number;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comms[COMMS] = {WORLD};
        MPI_Comm_split(WORLD, 0, (rank + below(ranks)) % ranks, &comms[1]);
        MPI_Comm_dup(comms[below(2)], &comms[2]);
        play_round(round, comms);
        MPI_Comm_free(&comms[1]);
        MPI_Comm_free(&comms[2]);
    }
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, (struct scenario[]){SCENARIO(seeded), {0}});
}
