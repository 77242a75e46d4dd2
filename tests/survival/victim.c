/* A job to be killed or watched: victim SCENARIO [ROUNDS]. Each rank notes what it has finished in
 * a mapped file, progress-PID, which victims.py reads. Its CUDA calls are generated (tests/replay).
 */
#include "../programs/scenario.h"
#ifdef WITH_MOCK
#include "script.h"
#endif

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum phase { STARTING = 1, RUNNING, FINALIZING, DONE };
enum { ROUNDS_PER_EXCHANGE = 1000, NEVER_SENT = 99 };

static struct {
    _Atomic int64_t phase, rank, messages, barriers, launches;
    _Atomic int64_t stop; /* set by the test */
} * progress;

static void begin(void)
{
    progress->rank = rank;
    progress->phase = RUNNING;
}

static void launch(void)
{
#ifdef WITH_MOCK
    mock_launch("step", mock_stream(1, 20));
    progress->launches++;
#endif
}

/* A message's size tells which one it is. */
static void message(int to, int from)
{
    static char buffer[251];
    MPI_Sendrecv_replace(buffer, (int)(progress->messages % 251), MPI_BYTE, to, 0, from, 0, WORLD,
                         MPI_STATUS_IGNORE);
    progress->messages++;
}

static void some_rounds(long count, useconds_t pause)
{
    for (long i = 0; i < count && !progress->stop; i++) {
        if (pause || i % ROUNDS_PER_EXCHANGE)
            message(rank, rank);
        else
            message((rank + 1) % ranks, (rank + ranks - 1) % ranks);
        launch();
        if (pause && i % 10 == 0)
            usleep(pause);
    }
}

static void *barriers(void *pause)
{
    for (long i = 0; i < number && !progress->stop; i++) {
        MPI_Barrier(MPI_COMM_SELF);
        progress->barriers++;
        if (pause && i % 10 == 0)
            usleep(*(useconds_t *)pause);
    }
    return NULL;
}

static void work(useconds_t pause)
{
    pthread_t thread;
    begin();
    EXPECT(pthread_create(&thread, NULL, barriers, pause ? &pause : NULL) == 0);
    some_rounds(number, pause);
    pthread_join(thread, NULL);
    progress->phase = FINALIZING;
}

static void busy(void)
{
    work(0);
}

static void steady(void)
{
    work(2000);
}

/* Once rank 0 has this message, the sender is inside the call for good. */
static void *block(void *unused)
{
    MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, 1, NULL, 0, MPI_BYTE, 0, NEVER_SENT, WORLD,
                 MPI_STATUS_IGNORE);
    return unused;
}

/* Returns on rank 0 alone, when two threads of every other rank are blocked. */
static void come_to_a_halt(void)
{
    pthread_t thread;
    begin();
    some_rounds(number, 0);
    if (rank > 0) {
        EXPECT(pthread_create(&thread, NULL, block, NULL) == 0);
        block(NULL);
    }
    for (int i = 0; i < 2 * (ranks - 1); i++)
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
}

static void wait_for_stop(void)
{
    progress->phase = FINALIZING;
    while (!progress->stop)
        usleep(1000);
}

static void killed(void)
{
    come_to_a_halt();
    raise(SIGKILL);
}

static void crashing(void)
{
    come_to_a_halt();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void aborting(void)
{
    come_to_a_halt();
    MPI_Abort(WORLD, 7);
}

static void exiting(void)
{
    come_to_a_halt();
    exit(7);
}

static void hanging(void)
{
    come_to_a_halt();
    wait_for_stop();
}

static void talking(void)
{
    begin();
    for (long i = 0; i < number; i++) {
        message((rank + 1) % ranks, (rank + ranks - 1) % ranks);
        usleep(10000);
    }
    MPI_Barrier(WORLD);
    raise(SIGKILL);
}

static void slow_kernels(void)
{
    begin();
    for (long i = 0; i < number; i++) {
        launch();
        usleep(20000);
    }
#ifdef WITH_MOCK
    mock_enter(MOCK_ID(RUNTIME, cudaDeviceSynchronize_v3020), NULL, NULL);
#endif
    wait_for_stop();
}

int main(int argc, char **argv)
{
    char name[32];
    snprintf(name, sizeof name, "progress-%d", getpid());
    int fd = open(name, O_RDWR | O_CREAT, 0600);
    EXPECT(fd >= 0 && ftruncate(fd, sizeof *progress) == 0);
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    EXPECT(progress != MAP_FAILED);
    progress->phase = STARTING;
    int result = run_scenario(argc, argv, MPI_THREAD_MULTIPLE,
                              (struct scenario[]){SCENARIO(busy),
                                                  SCENARIO(steady),
                                                  SCENARIO(killed),
                                                  SCENARIO(crashing),
                                                  SCENARIO(aborting),
                                                  SCENARIO(exiting),
                                                  SCENARIO(hanging),
                                                  SCENARIO(talking),
                                                  SCENARIO(slow_kernels),
                                                  {0}});
    progress->phase = DONE;
    return result;
}
