/* Brackets MPI calls with readings of a clock that all ranks truly share, and passes messages round
 * a ring: clock_truth counter|monotonic MILLISECONDS. Each rank writes truth-RANK.txt. */
#include "core/clock.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BURSTS = 20, BURST = 50 };

static int (*true_clock_gettime)(clockid_t, struct timespec *);

static int64_t truth(void)
{
    struct timespec now;
    if (!true_clock_gettime)
        return clock_processor_counter();
    true_clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    if (strcmp(argv[1], "monotonic") == 0)
        true_clock_gettime = dlsym(dlopen("libc.so.6", RTLD_NOW), "clock_gettime");
    long pause_us = strtol(argv[2], NULL, 10) * 1000 / BURSTS;
    static int64_t brackets[BURSTS * BURST + 1][2];
    int rank;
    int ranks;
    brackets[0][0] = truth();
    MPI_Init(&argc, &argv);
    brackets[0][1] = truth();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int burst = 0, at = 1; burst < BURSTS; burst++) {
        for (int i = 0; i < BURST; i++, at++) {
            brackets[at][0] = truth();
            MPI_Barrier(MPI_COMM_SELF);
            brackets[at][1] = truth();
        }
        for (int i = 0, token = 0; i < 10; i++)
            MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % ranks, 0,
                                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        usleep((useconds_t)pause_us);
    }
    MPI_Finalize();

    char name[32];
    snprintf(name, sizeof name, "truth-%d.txt", rank);
    FILE *file = fopen(name, "w");
    if (!file)
        return 1;
    for (int i = 0; i <= BURSTS * BURST; i++)
        fprintf(file, "%" PRId64 " %" PRId64 "\n", brackets[i][0], brackets[i][1]);
    return fclose(file);
}
