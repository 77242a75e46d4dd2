/* Takes the steps that its arguments name, over the mock driver and CUPTI of tests/replay. Whatever
 * follows `--` is ignored. */
#include "../programs/expect.h"
#include "paced.h"
#include "script.h"

#include <dlfcn.h>
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static char **next_word;

static const char *take_word(void)
{
    EXPECT(*next_word);
    return *next_word++;
}

/* What cuInit does. */
void start_cuda(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (!path)
        return;
    void *library = dlopen(path, RTLD_NOW);
    int (*initialize)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    EXPECT(initialize);
    errno = EDOM;
    EXPECT(initialize() == 1 && errno == EDOM);
}

static void leave_clock(uint64_t time)
{
    (void)time;
}

/* The tape at its own pace, with its GPU work. It needs RANKTRACE_CLOCK=monotonic. */
static void work(void)
{
    play_paced();
    mock_finish_work();
}

/* The tape's calls at once; its GPU work is lost. Prints the wall clock before and after them. */
static void calls(void)
{
    uint64_t before = read_clock(CLOCK_REALTIME);
    mock_play(0, leave_clock);
    dprintf(STDOUT_FILENO, "%d %lu %lu\n", getpid(), before, read_clock(CLOCK_REALTIME));
}

static void calls_at_exit(void)
{
    EXPECT(atexit(calls) == 0);
}

static void *start_cuda_with_others(void *barrier)
{
    pthread_barrier_wait(barrier);
    start_cuda();
    return NULL;
}

/* The next step is taken while other threads start CUDA. */
static bool take_step(void);
static void race(void)
{
    enum { THREADS = 4 };
    pthread_t threads[THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, start_cuda_with_others, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    take_step();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void domain(void)
{
    nvtxDomainCreateA("unused");
}

static void range(void)
{
    nvtxRangePushA(take_word());
    nvtxRangePop();
}

static void shell(void)
{
    EXPECT(system(take_word()) == 0); /* NOLINT(cert-env33-c): the test's own command */
}

/* A CUDA call that lasts as long as the command. */
static void stuck(void)
{
    struct mock_call call = ENTER(RUNTIME, cudaStreamSynchronize_v3020, NULL);
    shell();
    mock_exit(call, 0);
}

/* The child takes the steps up to `exit`. */
static void forked(void)
{
    pid_t child = fork();
    int status = 0;
    if (child == 0)
        return;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    while (strcmp(take_word(), "exit") != 0)
        ;
}

static void leave(void)
{
    const char *status = getenv("STATUS");
    exit(status ? (int)strtol(status, NULL, 10) : 0);
}

static void die(void)
{
    raise(SIGKILL);
}

static void move(void)
{
    EXPECT(chdir(take_word()) == 0);
}

#ifdef WITH_MPI
static bool cuda_aware;

int PMPI_Init(int *argc, char ***argv)
{
    if (cuda_aware) {
        start_cuda();
        calls();
    }
    return ((int (*)(int *, char ***))dlsym(RTLD_NEXT, "PMPI_Init"))(argc, argv);
}

static void init(void)
{
    EXPECT(MPI_Init(NULL, NULL) == MPI_SUCCESS);
}

static void cuda_aware_init(void)
{
    cuda_aware = true;
    init();
}

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void finalize(void)
{
    MPI_Finalize();
}
#endif

static bool take_step(void)
{
    static const struct {
        const char *name;
        void (*take)(void);
    } steps[] = {{"cuda", start_cuda}, {"work", work},
                 {"calls", calls},     {"calls_at_exit", calls_at_exit},
                 {"race", race},       {"domain", domain},
                 {"range", range},     {"shell", shell},
                 {"fork", forked},     {"exit", leave},
                 {"die", die},         {"cd", move},
                 {"stuck", stuck},
#ifdef WITH_MPI
                 {"init", init},       {"cuda_aware_init", cuda_aware_init},
                 {"barrier", barrier}, {"finalize", finalize},
#endif
                 {NULL, NULL}};
    if (!*next_word || strcmp(*next_word, "--") == 0)
        return false;
    const char *name = take_word();
    size_t i = 0;
    while (steps[i].name && strcmp(steps[i].name, name) != 0)
        i++;
    EXPECT(steps[i].name);
    steps[i].take();
    return true;
}

int main(int argc, char **argv)
{
    (void)argc;
    next_word = argv + 1;
    while (take_step())
        ;
    return 0;
}
