/* Programs that would notice a sampler's signals, and fail if they do. */
#include "burn.h"
#include "scenario.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/wait.h>

static atomic_int caught[NSIG];

static void count(int signal)
{
    caught[signal]++;
}

static void handle(int signal)
{
    EXPECT(sigaction(signal, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESTART},
                     NULL) == 0);
}

static void (*handler_of(int signal))(int)
{
    struct sigaction action;
    EXPECT(sigaction(signal, NULL, &action) == 0);
    return action.sa_handler;
}

static void every(int timer, long microseconds)
{
    EXPECT(setitimer(timer, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL) == 0);
}

/* None of these is restarted after a handler, and each fails if a signal is pending as it begins.
 * Most have no time to wait, so the thread enters the kernel as often as it can. */
static int interruptions(double ms)
{
    const struct timespec none = {0};
    int interrupted = 0;
    int epoll = epoll_create1(0);
    sem_t never;
    sem_init(&never, 0, 0);
    sigset_t unused;
    sigemptyset(&unused);
    sigaddset(&unused, SIGUSR2);
    double until = cpu_ms() + ms;
    for (int i = 0; cpu_ms() < until; i++) {
        for (int j = 0; j < 200; j++) {
            spin(i % 50 * j / 8);
            interrupted += poll(NULL, 0, 0) < 0;
            interrupted += select(0, NULL, NULL, NULL, &(struct timeval){0}) < 0;
        }
        struct timespec soon;
        clock_gettime(CLOCK_REALTIME, &soon);
        soon.tv_nsec += soon.tv_nsec < 900000000 ? 20000 : 0;
        if (i % 32 == 0)
            interrupted += usleep(20) < 0;
        else if (i % 32 == 8)
            interrupted += sem_timedwait(&never, &soon) < 0 && errno == EINTR;
        else if (i % 32 == 16)
            interrupted += epoll_wait(epoll, &(struct epoll_event){0}, 1, 1) < 0;
        else
            interrupted += sigtimedwait(&unused, NULL, &none) < 0 && errno == EINTR;
    }
    close(epoll);
    return interrupted;
}

static void no_eintr(void)
{
    EXPECT(interruptions((double)number) == 0);
    /* An ordinary timer shows that these calls can tell. */
    handle(SIGALRM);
    every(ITIMER_REAL, 200);
    EXPECT(interruptions(50) > 0);
    every(ITIMER_REAL, 0);
}

static void own_timers(void)
{
    static char own_stack[1 << 16];
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    EXPECT(sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL) == 0);
    handle(SIGPROF);
    handle(SIGVTALRM);
    every(ITIMER_PROF, 20000);
    every(ITIMER_VIRTUAL, 20000);
    errno = EDOM;
    burn(300);
    EXPECT(errno == EDOM);
    every(ITIMER_PROF, 0);
    every(ITIMER_VIRTUAL, 0);

    EXPECT(caught[SIGPROF] >= 3 && caught[SIGPROF] <= 45 && handler_of(SIGPROF) == count);
    EXPECT(caught[SIGVTALRM] >= 3 && caught[SIGVTALRM] <= 45);
    stack_t stack;
    EXPECT(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == own_stack);
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    for (int signal = 1; signal < NSIG; signal++)
        EXPECT((sigismember(&mask, signal) == 1) == (signal == SIGUSR1));
}

/* main has set the handler. */
static void own_sigurg(void)
{
    burn(300);
    EXPECT(caught[SIGURG] == 0);
    raise(SIGURG);
    EXPECT(caught[SIGURG] == 1 && handler_of(SIGURG) == count);
}

static void late_sigurg(void)
{
    burn(100);
    handle(SIGURG);
    int before;
    do {
        before = caught[SIGURG];
        usleep(50000);
        burn(200);
    } while (caught[SIGURG] != before && before < 1000);
    EXPECT(caught[SIGURG] == before && handler_of(SIGURG) == count);
}

static void *work_and_await_any_signal(void *unused)
{
    prctl(PR_SET_NAME, "deaf");
    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    for (int i = 0; i < 6; i++) {
        burn(50);
        struct timespec time = {0, 15000000};
        EXPECT(i % 2 ? sigtimedwait(&all, NULL, &time) < 0 && errno == EAGAIN
                     : ppoll(NULL, 0, &time, &none) == 0);
    }
    return unused;
}

static void deaf_thread(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    EXPECT(pthread_create(&thread, NULL, work_and_await_any_signal, NULL) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_join(thread, NULL);
}

static void deaf_for_a_while(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    burn(100);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    burn(200);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    burn(200);
}

static int find_no_sampler(void)
{
    EXPECT(handler_of(SIGURG) == SIG_DFL);
    handle(SIGURG);
    burn(15);
    EXPECT(caught[SIGURG] == 0);
    return 0;
}

static void become_another_program(void)
{
    execl("/proc/self/exe", "signals", "after_exec", NULL);
    _exit(1);
}

static void children(void)
{
    for (int i = 0; i < 10; i++) {
        burn(10);
        pid_t child = fork();
        if (child == 0 && i % 2)
            become_another_program();
        if (child == 0)
            _exit(find_no_sampler());
        int status;
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
}

static void replaced(void)
{
    burn(50);
    become_another_program();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(no_eintr),    SCENARIO(own_timers),  SCENARIO(own_sigurg),
        SCENARIO(late_sigurg), SCENARIO(deaf_thread), SCENARIO(deaf_for_a_while),
        SCENARIO(children),    SCENARIO(replaced),    {0}};
    EXPECT(argc > 1);
    if (strcmp(argv[1], "after_exec") == 0)
        return find_no_sampler() + (puts("undisturbed") < 0);
    if (strcmp(argv[1], "own_sigurg") == 0)
        handle(SIGURG);
    EXPECT(run_scenario(argc, argv, MPI_THREAD_FUNNELED, scenarios) == MPI_SUCCESS);
    return handler_of(SIGURG) == count ? 0 : find_no_sampler();
}
