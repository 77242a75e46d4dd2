#include "stack/cpu.h"

#include "core/clock.h"
#include "core/failure.h"
#include "core/notes.h"
#include "core/own_thread.h"
#include "core/switches.h"
#include "stack/cpu_thread.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ROUND_NS = 10000000,
    /* Threads tend to come in numbers, so for a while after each the rounds are shorter. */
    HASTY_ROUND_NS = 2000000,
    HASTE_NS = 100000000,
    REST_FOR_EACH_LOOK = 40,
    LONGEST_REST_NS = 100000000,
    /* What a thread may use unseen on its way out, beyond its last sample. */
    EXIT_NS = 200000
};

static struct {
    atomic_bool running, stopping;
    atomic_int wakings; /* a futex */
    _Atomic int64_t closed;
    bool sampling;
    pthread_t collector;
    sem_t has_begun;
    pthread_mutex_t working; /* held during a round */
    struct cpu_round round;
    struct ARRAY_OF(struct cpu_thread) threads; /* in order of tid */
    struct ids listed;
    int64_t began, renewed_ns, hasty_until_ns, next_look_ns;
    int64_t explained_ns; /* of the process's CPU time, by all but the threads that live */
} cpu = {.working = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local bool holds_for_fork;

static int by_tid(const void *a, const void *b)
{
    return ((const struct cpu_thread *)a)->tid - ((const struct cpu_thread *)b)->tid;
}

static void find_threads(bool are_new)
{
    size_t known = cpu.threads.count;
    if (!task_list(&cpu.listed) && !are_new)
        note("no CPU samples: /proc/self/task cannot be read");
    for (size_t i = 0; i < cpu.listed.count; i++) {
        struct cpu_thread key = {.tid = cpu.listed.at[i]};
        if (known && bsearch(&key, cpu.threads.at, known, sizeof key, by_tid))
            continue;
        if (ARRAY_RESERVE(&cpu.threads, cpu.threads.count + 1) &&
            cpu_thread_begin(&cpu.threads.at[cpu.threads.count], &cpu.round, key.tid, are_new))
            cpu.threads.count++;
    }
    if (cpu.threads.count == known)
        return;
    qsort(cpu.threads.at, cpu.threads.count, sizeof *cpu.threads.at, by_tid);
    cpu.hasty_until_ns = cpu.round.now.monotonic_ns + HASTE_NS;
}

static void follow_threads(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < cpu.threads.count; i++) {
        struct cpu_thread *thread = &cpu.threads.at[i];
        if (cpu_thread_follow(thread, &cpu.round))
            cpu.threads.at[kept++] = *thread;
        else
            cpu.explained_ns +=
                thread->seen.cpu_ns - thread->first_cpu_ns + thread->interval_ns + EXIT_NS;
    }
    cpu.threads.count = kept;
}

/* Many threads that wake often would keep the collector busy, so then it looks less often. */
static void look_for_waits(void)
{
    if (cpu.round.now.monotonic_ns < cpu.next_look_ns)
        return;
    int64_t began_ns = clock_kernel_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < cpu.threads.count; i++)
        cpu_thread_look_for_wait(&cpu.threads.at[i], &cpu.round);
    int64_t rest_ns = (clock_kernel_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) * REST_FOR_EACH_LOOK;
    cpu.next_look_ns =
        cpu.round.now.monotonic_ns + (rest_ns < LONGEST_REST_NS ? rest_ns : LONGEST_REST_NS);
}

static void make_round(void)
{
    struct cpu_round *round = &cpu.round;
    round->now = clock_pair_now();
    round->renew = round->now.monotonic_ns - cpu.renewed_ns >= SECOND_NS;
    if (round->renew)
        cpu.renewed_ns = round->now.monotonic_ns;
    round->has_signal = cpu_signal_claim();
    follow_threads();
    look_for_waits();
    if (round->renew || task_count() != cpu.threads.count)
        find_threads(true);
    failure_clear();
}

/* Threads that came and went between two rounds show only in the process's CPU time. */
static void make_last_round(void)
{
    int64_t unseen_ns = clock_kernel_ns(CLOCK_PROCESS_CPUTIME_ID);
    make_round();
    unseen_ns -= cpu.explained_ns;
    for (size_t i = 0; i < cpu.threads.count; i++) {
        unseen_ns -= cpu.threads.at[i].seen.cpu_ns - cpu.threads.at[i].first_cpu_ns;
        cpu_thread_end(&cpu.threads.at[i], &cpu.round);
    }
    if (unseen_ns >= ROUND_NS && unseen_ns >= cpu.round.period_ns)
        loss_add(TABLE_cpu_samples, LOSS_CPU_UNSEEN, unseen_ns / cpu.round.period_ns, cpu.began,
                 cpu_round_clip(&cpu.round, clock_now()));
    cpu_signal_release();
}

/* Those of the last window, some of which have ended during the pause. */
static void forget_threads(void)
{
    for (size_t i = 0; i < cpu.threads.count; i++)
        if (cpu.threads.at[i].inbox && task_cpu_ns(cpu.threads.at[i].tid) < 0)
            cpu_inbox_return(cpu.threads.at[i].inbox);
    cpu.threads.count = 0;
}

/* The thread that starts the sampler waits for this, and may hold the loader's lock. */
static void make_first_round(void)
{
    forget_threads();
    cpu.round.has_signal = cpu_signal_claim();
    cpu.round.now = clock_pair_now();
    cpu.began = cpu_round_clip(&cpu.round, cpu.round.now.counter);
    cpu.renewed_ns = cpu.round.now.monotonic_ns;
    find_threads(false);
    cpu.explained_ns = clock_kernel_ns(CLOCK_PROCESS_CPUTIME_ID);
}

/* A window may have closed and another opened since the last step. */
static void step(bool last)
{
    pthread_mutex_lock(&cpu.working);
    if (cpu.sampling && (last || cpu.closed != INT64_MAX)) {
        make_last_round();
        cpu.sampling = false;
    }
    if (cpu.sampling) {
        make_round();
    } else if (!last) {
        cpu.closed = INT64_MAX;
        cpu.sampling = switched_on & PART_cpu;
        if (cpu.sampling)
            make_first_round();
    }
    pthread_mutex_unlock(&cpu.working);
}

static void collect(void)
{
    int wakings = cpu.wakings;
    step(false);
    sem_post(&cpu.has_begun);
    for (bool last = false; !last;) {
        bool hasty = cpu.round.now.monotonic_ns < cpu.hasty_until_ns;
        struct timespec pause = {0, hasty ? HASTY_ROUND_NS : ROUND_NS};
        syscall(SYS_futex, &cpu.wakings, FUTEX_WAIT_PRIVATE, wakings, cpu.sampling ? &pause : NULL);
        wakings = cpu.wakings;
        last = cpu.stopping;
        step(last);
    }
    ARRAY_FREE(&cpu.threads);
    ARRAY_FREE(&cpu.listed);
}

static void wake_collector(void)
{
    cpu.wakings++;
    syscall(SYS_futex, &cpu.wakings, FUTEX_WAKE_PRIVATE, 1);
}

/* Samples need no warm-up. */
static void follow_switch(void)
{
    static bool was_on;
    bool on = switch_is_on(PART_cpu);
    int64_t open = INT64_MAX;
    if (on == was_on)
        return;
    was_on = on;
    if (!on)
        atomic_compare_exchange_strong(&cpu.closed, &open, clock_now());
    wake_collector();
}

/* In a round the collector may hold the loader's lock, which a child would inherit locked. It may
 * also be waiting for that lock, which the forking thread may hold, so the wait has an end. */
static void before_fork(void)
{
    struct timespec until = clock_deadline(SECOND_NS);
    holds_for_fork = cpu.running && pthread_mutex_timedlock(&cpu.working, &until) == 0;
}

static void after_fork(void)
{
    if (holds_for_fork)
        pthread_mutex_unlock(&cpu.working);
}

void cpu_sampling_start(const struct options *options)
{
    if (!options->cpu_sampling)
        return;
    cpu.round = (struct cpu_round){.rate = options->cpu_sampling,
                                   .period_ns = SECOND_NS / options->cpu_sampling,
                                   .use_perf = options->cpu_method == CPU_METHOD_AUTO,
                                   .before = clock_pair_now(),
                                   .closed = &cpu.closed};
    switches_listen(follow_switch);
    python_find();
    pthread_atfork(before_fork, after_fork, NULL);
    sem_init(&cpu.has_begun, 0, 0);
    /* While this thread starts another, it would be taken for one that blocks signals. */
    pthread_mutex_lock(&cpu.working);
    cpu.running = own_thread_start(&cpu.collector, collect);
    pthread_mutex_unlock(&cpu.working);
    if (!cpu.running)
        note("no CPU samples: no thread could be started to collect them");
    while (cpu.running && sem_wait(&cpu.has_begun) != 0 && errno == EINTR)
        continue;
}

void cpu_sampling_stop(void)
{
    if (!cpu.running)
        return;
    cpu.stopping = true;
    wake_collector();
    pthread_join(cpu.collector, NULL);
    cpu.running = false;
}

void cpu_sampling_disown(void)
{
    if (atomic_exchange(&cpu.running, false))
        cpu_signal_release();
}
