/* Times a workload in batches, and prints the median batch's nanoseconds for an event. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "workload.h"

/* Few and long, so that each batch pays its share of a tracer's buffer changes. */
enum { BATCHES = 5, WARM_UP_DIVISOR = 10 };
enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 77 };

/* Not MPI_Wtime, which a tracer may record. */
static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void measure(long repeats)
{
    double ns_per_event[BATCHES];
    long total = workload_run(repeats / WARM_UP_DIVISOR);
    for (int batch = 0; batch < BATCHES; batch++) {
        long long start = now_ns();
        long events = workload_run(repeats);
        ns_per_event[batch] = (double)(now_ns() - start) / (double)events;
        total += events;
    }
    qsort(ns_per_event, BATCHES, sizeof *ns_per_event, ascending);
    printf("events: %ld\nns per event: %.3f\n", total, ns_per_event[BATCHES / 2]);
}

int main(int argc, char **argv)
{
    char *end = NULL;
    long repeats = argc == 2 ? strtol(argv[1], &end, 10) : 0;
    if (repeats < 1 || *end) {
        fprintf(stderr, "usage: %s REPEATS_IN_A_BATCH\n", argv[0]);
        return EXIT_USAGE;
    }
    MPI_Init(&argc, &argv);
    const char *obstacle = workload_prepare();
    if (obstacle)
        printf("cannot run: %s\n", obstacle);
    else
        measure(repeats);
    fflush(stdout);
    MPI_Finalize();
    return obstacle ? EXIT_CANNOT_RUN : EXIT_SUCCESS;
}
