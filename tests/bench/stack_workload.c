/* The cheapest recorded call, under 20 different functions and those that start a program. */
#include <mpi.h>
#include <stddef.h>

#include "workload.h"

static volatile int result;

static __attribute__((noinline)) void level_1(void)
{
    result = MPI_Barrier(MPI_COMM_SELF);
}

/* The store keeps the call from becoming a jump. */
#define LEVEL(outer, inner)                                                                        \
    static __attribute__((noinline)) void level_##outer(void)                                      \
    {                                                                                              \
        level_##inner();                                                                           \
        result = outer;                                                                            \
    }

/* clang-format off */
LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5) LEVEL(7, 6) LEVEL(8, 7) LEVEL(9, 8)
LEVEL(10, 9) LEVEL(11, 10) LEVEL(12, 11) LEVEL(13, 12) LEVEL(14, 13) LEVEL(15, 14) LEVEL(16, 15)
LEVEL(17, 16) LEVEL(18, 17)

const char *workload_prepare(void)
{
    return NULL;
}
/* clang-format on */

/* This and timer.c make up the rest. */
long workload_run(int thread, long repeats)
{
    (void)thread;
    for (long call = 0; call < repeats; call++)
        level_18();
    return repeats;
}
