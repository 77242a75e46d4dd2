/* Times a workload in batches, and prints the median batch's nanoseconds for an event and the peak
 * of resident memory. If the working folder has the pipes of overhead/job.py, it works only when it
 * is given a turn.
 *
 *     PROGRAM REPEATS_IN_A_BATCH [each | threads] [WORDS OF THE WORKLOAD]
 *
 * `each` also times every repeat by itself, and prints the slowest. `threads` shares the repeats
 * among 8 threads and takes their CPU time, which does not depend on how many cores there are. */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

/* Few and long, so that each batch pays its share of a tracer's buffer changes. */
enum { BATCHES = 5, TURNS_IN_BATCH = 10 };
/* Not timed: after another process's turn the caches are cold, and the GPU has to switch back. */
enum { WARMING_REPEATS = 10 };
enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 77 };

struct work {
    long long ns;
    long events;
};

static char **words;

bool timer_has_word(const char *word)
{
    for (char **at = words; *at; at++)
        if (strcmp(*at, word) == 0)
            return true;
    return false;
}

/* Not MPI_Wtime, which a tracer may record. */
static long long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int ascending(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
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

static struct work run_timed(clockid_t clock, int thread, long repeats)
{
    long long start = now_ns(clock);
    long events = workload_run(thread, repeats);
    if (workload_wait)
        workload_wait();
    return (struct work){now_ns(clock) - start, events};
}

static struct work run_together(long repeats)
{
    return run_timed(CLOCK_MONOTONIC, 0, repeats);
}

static struct {
    float *ns;
    size_t count;
} singles;

static struct work run_singly(long repeats)
{
    long events = 0;
    long long start = now_ns(CLOCK_MONOTONIC), before = start;
    for (long i = 0; i < repeats; i++) {
        events += workload_run(0, 1);
        long long now = now_ns(CLOCK_MONOTONIC);
        singles.ns[singles.count++] = (float)(now - before);
        before = now;
    }
    if (workload_wait)
        workload_wait();
    return (struct work){now_ns(CLOCK_MONOTONIC) - start, events};
}

static void print_slowest(void)
{
    qsort(singles.ns, singles.count, sizeof *singles.ns, ascending);
    for (size_t among = 1000; among <= 10000; among *= 10)
        printf("ns of 1 in %zu: %.0f\n", among,
               singles.ns[singles.count - 1 - singles.count / among]);
    printf("ns of the slowest: %.0f\n", singles.ns[singles.count - 1]);
}

/* The threads never end: the floor reads their counts in MPI_Finalize. */
static struct {
    pthread_barrier_t barrier;
    long repeats;
    struct work done[WORKLOAD_THREADS];
} team;

static void *work_in_team(void *done)
{
    int thread = (int)((struct work *)done - team.done);
    for (;;) {
        pthread_barrier_wait(&team.barrier);
        team.done[thread] = run_timed(CLOCK_THREAD_CPUTIME_ID, thread, team.repeats);
        pthread_barrier_wait(&team.barrier);
    }
    return NULL;
}

static struct work run_in_team(long repeats)
{
    struct work all = {0};
    team.repeats = (repeats + WORKLOAD_THREADS - 1) / WORKLOAD_THREADS;
    pthread_barrier_wait(&team.barrier);
    pthread_barrier_wait(&team.barrier);
    for (int thread = 0; thread < WORKLOAD_THREADS; thread++) {
        all.ns += team.done[thread].ns;
        all.events += team.done[thread].events;
    }
    return all;
}

typedef struct work runner(long repeats);

static runner *prepare_runner(long in_turn)
{
    if (timer_has_word("each")) {
        size_t size = sizeof *singles.ns * (size_t)in_turn * TURNS_IN_BATCH * BATCHES;
        if (!(singles.ns = malloc(size)))
            exit(EXIT_FAILURE);
        memset(singles.ns, 1, size); /* so that no page is first touched while it is timed */
        return run_singly;
    }
    if (!timer_has_word("threads"))
        return run_together;
    pthread_barrier_init(&team.barrier, NULL, WORKLOAD_THREADS + 1);
    for (int thread = 0; thread < WORKLOAD_THREADS; thread++)
        if (pthread_create(&(pthread_t){0}, NULL, work_in_team, &team.done[thread]) != 0)
            exit(EXIT_FAILURE);
    return run_in_team;
}

static void print_peak_memory(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            printf("peak bytes: %ld\n", 1024 * strtol(line + strlen("VmHWM:"), NULL, 10));
    fclose(status);
}

static void measure(long repeats)
{
    long in_turn = (repeats + TURNS_IN_BATCH - 1) / TURNS_IN_BATCH;
    float ns_per_event[BATCHES];
    runner *run = prepare_runner(in_turn);
    long total = run(in_turn).events;
    singles.count = 0;
    cpu_set_t all_cores;
    sched_getaffinity(0, sizeof all_cores, &all_cores);
    move_to_last_core();
    for (int batch = 0; batch < BATCHES; batch++) {
        struct work sum = {0};
        for (int turn = 0; turn < TURNS_IN_BATCH; turn++) {
            wait_for_turn();
            total += run_together(WARMING_REPEATS).events;
            struct work work = run(in_turn);
            sum.ns += work.ns;
            sum.events += work.events;
        }
        ns_per_event[batch] = (float)sum.ns / (float)sum.events;
        total += sum.events;
    }
    wait_for_turn();
    sched_setaffinity(0, sizeof all_cores, &all_cores);
    total += workload_finish ? workload_finish() : 0;
    qsort(ns_per_event, BATCHES, sizeof *ns_per_event, ascending);
    printf("events: %ld\nns per event: %.3f\n", total, ns_per_event[BATCHES / 2]);
    print_peak_memory();
    if (singles.count)
        print_slowest();
}

int main(int argc, char **argv)
{
    char *end = NULL;
    long repeats = argc >= 2 ? strtol(argv[1], &end, 10) : 0;
    if (repeats < 1 || *end) {
        fprintf(stderr, "usage: %s REPEATS_IN_A_BATCH [WORD...]\n", argv[0]);
        return EXIT_USAGE;
    }
    words = argv + 2;
    asks = open("asks", O_WRONLY | O_CLOEXEC);
    turns = open("turns", O_RDONLY | O_CLOEXEC);
    int level = MPI_THREAD_MULTIPLE;
    if (timer_has_word("threads"))
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    else
        MPI_Init(NULL, NULL);
    const char *obstacle =
        level == MPI_THREAD_MULTIPLE ? workload_prepare() : "MPI has no MPI_THREAD_MULTIPLE";
    if (obstacle)
        printf("cannot run: %s\n", obstacle);
    else
        measure(repeats);
    fflush(stdout);
    MPI_Finalize();
    return obstacle ? EXIT_CANNOT_RUN : EXIT_SUCCESS;
}
