/* For test programs that hold several scenarios and run the one that argv[1] names. */
#ifndef RANKTRACE_TESTS_SCENARIO_H
#define RANKTRACE_TESTS_SCENARIO_H

#include "expect.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }

static int rank;
static int ranks;
static long number; /* argv[2] */

struct scenario {
    const char *name;
    void (*run)(void);
};

/* The list ends with a null name. */
static inline int run_scenario(int argc, char **argv, int threading,
                               const struct scenario *scenario)
{
    int provided = MPI_THREAD_SINGLE;
    if (threading == MPI_THREAD_SINGLE)
        MPI_Init(&argc, &argv);
    else
        MPI_Init_thread(&argc, &argv, threading, &provided);
    EXPECT(argc > 1 && provided >= threading);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    while (scenario->name && strcmp(scenario->name, argv[1]) != 0)
        scenario++;
    EXPECT(scenario->name);
    scenario->run();
    return MPI_Finalize();
}

#endif
