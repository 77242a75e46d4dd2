/* Makes MPI calls for Python, on its thread or on one that has no Python frames. */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void begin(void)
{
    int provided;
    MPI_Initialized(&provided);
    if (!provided)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
}

void end(void)
{
    MPI_Finalize();
}

void barrier(void)
{
    MPI_Barrier(MPI_COMM_SELF);
}

void call_back(void (*function)(void))
{
    function();
}

static atomic_bool exiting, stopped;

static void end_at_exit(void)
{
    usleep(10000);
    exiting = true;
    while (!stopped)
        usleep(100);
    end();
}

/* Goes on while the interpreter is taken down, and never returns to it. */
void until_exit(void (*begun)(void))
{
    atexit(end_at_exit);
    barrier();
    for (begun(); !exiting; usleep(10))
        barrier();
    stopped = true;
    for (;;)
        pause();
}

enum wait { BY_JOIN, BY_SEMAPHORE, BY_SLEEP };

struct work {
    const char *name;
    int calls;
    void (*instead)(void);
    enum wait wait;
    pid_t waiter;
    sem_t started, done;
};

static bool is_in_futex(pid_t thread)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/self/task/%d/syscall", (int)thread);
    int file = open(text, O_RDONLY);
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    if (length <= 0)
        abort();
    text[length] = 0;
    return strtol(text, NULL, 10) == SYS_futex;
}

static void *worker(void *argument)
{
    struct work *work = argument;
    prctl(PR_SET_NAME, work->name);
    sem_wait(&work->started);
    while (work->wait != BY_SLEEP && !is_in_futex(work->waiter))
        usleep(100);
    for (int i = 0; i < work->calls; i++)
        (work->instead ? work->instead : barrier)();
    sem_post(&work->done);
    return NULL;
}

/* A thread with that name makes the calls, once this one waits for it in the given way. */
void in_a_worker(const char *name, enum wait wait, int calls, void (*instead)(void))
{
    struct work work = {name, calls, instead, wait, .waiter = (pid_t)syscall(SYS_gettid)};
    pthread_t thread;
    sem_init(&work.started, 0, 0);
    sem_init(&work.done, 0, 0);
    if (pthread_create(&thread, NULL, worker, &work) != 0)
        abort();
    sem_post(&work.started);
    if (wait == BY_SEMAPHORE)
        sem_wait(&work.done);
    while (wait == BY_SLEEP && sem_trywait(&work.done) != 0)
        usleep(100);
    pthread_join(thread, NULL);
}
