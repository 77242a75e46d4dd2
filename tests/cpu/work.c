/* Threads whose time is known beforehand. */
#include "burn.h"
#include "reader.h"
#include "scenario.h"

#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

static pthread_t early;
static pthread_barrier_t has_started;
static atomic_bool done;

static pthread_t start(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static void heavy(void)
{
    burn(75);
}

static void light(void)
{
    burn(25);
}

static void *three_to_one(void *name)
{
    prctl(PR_SET_NAME, name);
    if (strcmp(name, "early") == 0)
        pthread_barrier_wait(&has_started);
    burn(30);
    for (int i = 0; i < 4; i++) {
        heavy();
        light();
    }
    return NULL;
}

static void split(void)
{
    pthread_barrier_wait(&has_started);
    pthread_join(early, NULL);
    pthread_join(start(three_to_one, "late"), NULL);
    three_to_one("main");
}

static void brief(void)
{
    burn(200);
}

static void nap(void)
{
    usleep(600000);
}

static void *write_late(void *fd)
{
    usleep(400000);
    EXPECT(write(*(int *)fd, "", 1) == 1);
    return NULL;
}

static void await_byte(void)
{
    int ends[2];
    EXPECT(pipe(ends) == 0);
    pthread_t writer = start(write_late, &ends[1]);
    EXPECT(read_byte(ends[0]) == 0);
    pthread_join(writer, NULL);
}

/* The barriers mark the phases. */
static void waits(void)
{
    MPI_Barrier(WORLD);
    nap();
    MPI_Barrier(WORLD);
    await_byte();
    MPI_Barrier(WORLD);
    burn(200);
    MPI_Barrier(WORLD);
}

static void *burn_and_end(void *unused)
{
    burn(3);
    return unused;
}

static void short_lives(void)
{
    for (int i = 0; i < 150; i++)
        pthread_join(start(burn_and_end, NULL), NULL);
}

static void *doze(void *unused)
{
    while (!done)
        usleep(5000);
    return unused;
}

static int descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth == 0)
        burn(600);
    else
        descend(depth - 1);
    return 1;
}

static int descend_under_lock(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    return descend(600);
}

/* The collector needs the loader's lock to look at the thread that dozes. */
static void hold_up_collector(void)
{
    pthread_t dozer = start(doze, NULL);
    usleep(100000);
    dl_iterate_phdr(descend_under_lock, NULL);
    done = true;
    pthread_join(dozer, NULL);
}

static void deep(void)
{
    descend(600);
}

/* No signal frame fits on the coroutine's stack. */
static void coroutine(void)
{
    enum { CANARY = 16384, STACK = 768 };
    static _Alignas(16) char memory[CANARY + STACK];
    static ucontext_t caller;
    static ucontext_t callee;
    burn(50);
    EXPECT(getcontext(&callee) == 0);
    callee.uc_stack = (stack_t){.ss_sp = memory + CANARY, .ss_size = STACK};
    callee.uc_link = &caller;
    makecontext(&callee, brief, 0);
    EXPECT(swapcontext(&caller, &callee) == 0);
    for (int i = 0; i < CANARY; i++)
        EXPECT(memory[i] == 0);
}

static void calls(void)
{
    for (int i = 0; i < 200000; i++)
        MPI_Barrier(MPI_COMM_SELF);
}

static void killed(void)
{
    brief();
    nap();
    nap();
    nap();
    raise(SIGKILL);
}

static uint64_t multiply(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth > 0)
        return multiply(depth - 1) + 1;
    uint64_t x = (uint64_t)ranks;
    for (int i = 0; i < 300000000; i++)
        x = x * x + 1;
    return x;
}

/* For docs/performance.md: prints the process's CPU time for fixed work, 20 frames deep, beside
 * `number` threads that doze. */
static void cost(void)
{
    for (long i = 0; i < number; i++)
        pthread_detach(start(doze, NULL));
    clock_t began = clock();
    EXPECT(multiply(14) != 0);
    printf("%.1f ms\n", (double)(clock() - began) * 1e3 / CLOCKS_PER_SEC);
    done = true;
}

/* As the default profile of a container does. */
static void refuse_perf(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

static bool has_perf(void)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = 1};
    return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(split),
                                                SCENARIO(brief),
                                                SCENARIO(waits),
                                                SCENARIO(short_lives),
                                                SCENARIO(deep),
                                                SCENARIO(hold_up_collector),
                                                SCENARIO(killed),
                                                SCENARIO(coroutine),
                                                SCENARIO(cost),
                                                SCENARIO(calls),
                                                {0}};
    EXPECT(argc > 1);
    if (strcmp(argv[1], "has_perf") == 0)
        return !has_perf();
    if (getenv("REFUSE_PERF"))
        refuse_perf();
    pthread_barrier_init(&has_started, NULL, 2);
    if (strcmp(argv[1], "split") == 0)
        early = start(three_to_one, "early");
    return run_scenario(argc, argv, MPI_THREAD_FUNNELED, scenarios);
}
