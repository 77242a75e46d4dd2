// churn SECONDS LIBRARY LIBRARY: stays inside the allocator, the loader and the exception unwinder,
// whose locks a sampler must not need. Two threads do so, each half of the time.
#include <chrono>
#include <cstdlib>
#include <dlfcn.h>
#include <mpi.h>
#include <random>
#include <stdexcept>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

using Clock = std::chrono::steady_clock;

static void churn_memory(std::minstd_rand &random)
{
    std::vector<void *> blocks(300);
    for (void *&block : blocks)
        block = malloc(random() % (random() % 64 ? 2000 : 400000));
    for (void *block : blocks)
        free(block);
}

static void churn_exceptions(void (*thrower)(int))
{
    for (int depth = 0; depth < 12; depth++) {
        try {
            thrower(depth);
            abort();
        } catch (const std::runtime_error &) {
            continue;
        }
    }
}

static void churn_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        abort();
    churn_exceptions(reinterpret_cast<void (*)(int)>(dlsym(library, "plugin_throw")));
    dlclose(library);
}

static void churn(Clock::time_point until, char **libraries, unsigned seed)
{
    std::minstd_rand random(seed);
    while (Clock::now() < until) {
        Clock::time_point began = Clock::now();
        for (int i = 0; i < 20; i++) {
            churn_memory(random);
            churn_library(libraries[random() % 2]);
        }
        std::this_thread::sleep_for(
            std::min<Clock::duration>(Clock::now() - began, std::chrono::milliseconds(10)));
    }
}

static void fork_and_wait()
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    int status;
    if (waitpid(child, &status, 0) != child || status != 0)
        abort();
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    Clock::time_point until = Clock::now() + std::chrono::seconds(strtol(argv[1], nullptr, 10));
    for (unsigned seed = 1; Clock::now() < until; seed += 2) {
        Clock::time_point soon = Clock::now() + std::chrono::milliseconds(300);
        std::thread other(churn, soon, argv + 2, seed);
        fork_and_wait();
        churn(soon, argv + 2, seed + 1);
        other.join();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
