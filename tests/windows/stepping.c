/* Programs whose every call and range tells which iteration or phase it belongs to. */
#include "cpu/burn.h"
#include "programs/scenario.h"

#include <nvtx3/nvToolsExt.h>
#include <ranktrace.h>

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

static void exchange(int tag)
{
    MPI_Sendrecv(NULL, 0, MPI_INT, (rank + 1) % ranks, tag, NULL, 0, MPI_INT,
                 (rank + ranks - 1) % ranks, tag, WORLD, MPI_STATUS_IGNORE);
}

static const char *named(const char *word, int i)
{
    static char name[32];
    snprintf(name, sizeof name, "%s %d", word, i);
    return name;
}

/* Iteration i exchanges tag i inside its ranges, and tag 100 + i after them. */
static void steps(void)
{
    nvtxRangePushA("loop");
    for (int i = 0; i < 20; i++) {
        ranktrace_next_iteration();
        nvtxMarkA("tick");
        MPI_Barrier(WORLD);
        nvtxRangeId_t started = nvtxRangeStartA("started");
        nvtxRangePushA(named("step", i));
        nvtxRangePushA("step within");
        exchange(i);
        nvtxRangePop();
        nvtxRangePop();
        nvtxRangeEnd(started);
        exchange(100 + i);
    }
    nvtxRangePop();
}

static void pcontrol(void)
{
    static const int levels[] = {0, 2, -1, 1, 1, 2, 0, 1};
    for (int i = 0; i < 8; i++) {
        EXPECT(MPI_Pcontrol(levels[i], "for another tool") == MPI_SUCCESS);
        exchange(i);
    }
}

static void phase(int i)
{
    nvtxMarkA(named("phase", i));
    exchange(i);
}

static void parts(void)
{
    phase(0);
    ranktrace_start_parts("MPI");
    phase(1);
    ranktrace_start();
    phase(2);
    ranktrace_stop_parts("mpi, cpu");
    phase(3);
    ranktrace_stop_parts("rangse");
    phase(4);
    ranktrace_stop();
    phase(5);
}

static pthread_barrier_t both;

static void *wait_in_range(void *unused)
{
    nvtxRangePushA("silent thread");
    pthread_barrier_wait(&both);
    pthread_barrier_wait(&both);
    nvtxRangePop();
    return unused;
}

static void edges(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                        .size = sizeof attributes,
                                        .payloadType = NVTX_PAYLOAD_TYPE_INT64,
                                        .payload.llValue = 42,
                                        .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                        .message.ascii = "into the window"};
    pthread_t thread;
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, wait_in_range, NULL);
    pthread_barrier_wait(&both);
    nvtxRangeId_t started = nvtxRangeStartA("started");
    nvtxDomainRangePushEx(domain, &attributes);
    for (long i = 0; i < number; i++) {
        EXPECT(nvtxRangePushA("paused") == 1);
        ranktrace_push_id((uint64_t)i);
        nvtxMarkA("paused");
        nvtxRangeEnd(nvtxRangeStartA("paused"));
        ranktrace_pop_id();
        EXPECT(nvtxRangePop() == 1);
    }
    ranktrace_start();
    exchange(0);
    nvtxDomainRangePop(domain);
    nvtxRangePushA("out of the window");
    ranktrace_stop();
    pthread_barrier_wait(&both);
    pthread_join(thread, NULL);
    nvtxRangeEnd(started);
    nvtxRangePushA("paused");
    nvtxRangePop();
    nvtxRangePop();
    nvtxRangePushA("second window");
    ranktrace_start();
    nvtxMarkA("inside");
    exchange(1);
    ranktrace_stop();
    nvtxRangePop();
    nvtxRangePop();
    nvtxRangePushA("paused");
}

static bool is_sampled(void)
{
    struct sigaction action;
    sigaction(SIGURG, NULL, &action);
    return action.sa_handler != SIG_DFL;
}

/* The sampler's handler shows whether a window is open. */
static void wait_until_sampled(bool wanted)
{
    while (is_sampled() != wanted)
        usleep(1000);
}

static void *in_pause(void *unused)
{
    burn(30);
    return unused;
}

static void in_window(void)
{
    burn(40);
}

static void sampled(void)
{
    sigset_t urgent;
    sigset_t pending;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_pause, NULL);
        pthread_join(thread, NULL);
        pthread_sigmask(SIG_BLOCK, &urgent, NULL);
        in_pause(NULL);
        EXPECT(sigpending(&pending) == 0 && !sigismember(&pending, SIGURG));
        pthread_sigmask(SIG_UNBLOCK, &urgent, NULL);
        ranktrace_start();
        wait_until_sampled(true);
        in_window();
        ranktrace_stop();
        in_pause(NULL);
        wait_until_sampled(false);
    }
}

static void flickering(void)
{
    for (int i = 0; i < 300; i++) {
        ranktrace_start();
        burn(i % 7 * 0.2);
        ranktrace_stop();
        burn(i % 3 * 0.2);
    }
}

static void timed(void)
{
    exchange(0);
    usleep((useconds_t)number * 1000);
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    if (strcmp(scenario, "parts") == 0)
        ranktrace_stop();
    if (strcmp(scenario, "edges") == 0) {
        nvtxRangePushA("program");
        nvtxRangePushA("paused");
        nvtxRangePop();
    }
    return run_scenario(argc, argv, MPI_THREAD_FUNNELED,
                        (struct scenario[]){SCENARIO(steps),
                                            SCENARIO(pcontrol),
                                            SCENARIO(parts),
                                            SCENARIO(edges),
                                            SCENARIO(sampled),
                                            SCENARIO(flickering),
                                            SCENARIO(timed),
                                            {0}});
}
