/* Times a workload in batches, and prints the median batch's nanoseconds for an event. If the
 * working folder has the pipes of overhead/job.py, it works only when it is given a turn. */
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

/* Few and long, so that each batch pays its share of a tracer's buffer changes. */
enum { BATCHES = 5, TURNS_IN_BATCH = 10 };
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

static int asks = -1, turns = -1;

static void wait_for_turn(void)
{
    char byte = 0;
    if (turns >= 0 && (write(asks, &byte, 1) != 1 || read(turns, &byte, 1) != 1))
        exit(EXIT_FAILURE);
}

/* Cores differ in speed, so all contenders take the same one. A tracer's threads stay free. */
static void move_to_last_core(void)
{
    cpu_set_t cores;
    int last = CPU_SETSIZE - 1;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return;
    while (!CPU_ISSET(last, &cores))
        last--;
    CPU_ZERO(&cores);
    CPU_SET(last, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

static void measure(long repeats)
{
    long in_turn = (repeats + TURNS_IN_BATCH - 1) / TURNS_IN_BATCH;
    double ns_per_event[BATCHES];
    long total = workload_run(in_turn);
    cpu_set_t all_cores;
    sched_getaffinity(0, sizeof all_cores, &all_cores);
    move_to_last_core();
    for (int batch = 0; batch < BATCHES; batch++) {
        long long ns = 0;
        long events = 0;
        for (int turn = 0; turn < TURNS_IN_BATCH; turn++) {
            wait_for_turn();
            long long start = now_ns();
            events += workload_run(in_turn);
            ns += now_ns() - start;
        }
        ns_per_event[batch] = (double)ns / (double)events;
        total += events;
    }
    wait_for_turn();
    sched_setaffinity(0, sizeof all_cores, &all_cores);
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
    asks = open("asks", O_WRONLY | O_CLOEXEC);
    turns = open("turns", O_RDONLY | O_CLOEXEC);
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
