/* A Jacobi solver with MPI and CUDA: an ordinary program to try a profiler on. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend.h"
#include "options.h"
#include "ranges.h"

enum { EXIT_USAGE = 2 };

static struct {
    int rank, ranks;
} world;

#ifdef JACOBI_CUDA
static int rank_on_host(void)
{
    MPI_Comm host;
    int rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &rank);
    MPI_Comm_free(&host);
    return rank;
}

static const struct backend *best_backend(void)
{
    const char *obstacle = gpu_select(rank_on_host());
    int first_without_gpu = obstacle ? world.rank : world.ranks;
    MPI_Allreduce(MPI_IN_PLACE, &first_without_gpu, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (obstacle && first_without_gpu == world.rank)
        fprintf(stderr, "jacobi: computing on the CPU: rank %d has no usable GPU (%s)\n",
                world.rank, obstacle);
    return first_without_gpu < world.ranks ? &cpu_backend : &gpu_backend;
}
#else
static const struct backend *best_backend(void)
{
    if (world.rank == 0)
        fputs("jacobi: computing on the CPU: this program was built without CUDA\n", stderr);
    return &cpu_backend;
}
#endif

/* Names the way that the halos really take, and says why if it is not the one asked for. */
static const char *halo_route(const struct backend *backend, bool ipc, int ipc_neighbours)
{
    if (!ipc)
        return "MPI";
    int ends = 0, pairs = world.ranks - 1;
    MPI_Allreduce(&ipc_neighbours, &ends, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (backend == &cpu_backend) {
        if (world.rank == 0)
            fputs("jacobi: halos go by MPI: CUDA IPC needs GPUs\n", stderr);
        return "MPI";
    }
    if (ends == 2 * pairs)
        return "CUDA IPC";
    if (world.rank == 0)
        fprintf(stderr,
                "jacobi: halos go by MPI between %d of %d pairs of ranks: they are on different "
                "hosts, or their GPUs refuse CUDA IPC\n",
                pairs - ends / 2, pairs);
    return ends ? "CUDA IPC and MPI" : "MPI";
}

/* Returns the sum of the squared residuals over the whole grid. */
static double iterate(const struct backend *backend)
{
    RANGE_BEGIN("sweep");
    backend->sweep();
    RANGE_END();

    RANGE_BEGIN("halo");
    backend->exchange_halos();
    RANGE_END();

    /* No rank leaves the all-reduce before all have drained their streams, which the next halo
     * exchange relies on. */
    RANGE_BEGIN("residual");
    double mine = backend->squared_residual(), total = 0;
    MPI_Allreduce(&mine, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    RANGE_END();
    return total;
}

static void solve(const struct options *options)
{
    RANGE_BEGIN("setup");
    const struct backend *backend = options->cpu ? &cpu_backend : best_backend();
    int size = options->size;
    if (size == 0)
        size = backend->default_size > world.ranks ? backend->default_size : world.ranks;
    double work = world.rank == options->slow_rank ? options->slow_factor : 1;
    struct slab slab = slab_of_rank(size, world.rank, world.ranks, work);
    const char *route = halo_route(backend, options->ipc, backend->start(&slab, options->ipc));
    MPI_Barrier(MPI_COMM_WORLD);
    RANGE_END();

    double squares = 0, began = MPI_Wtime();
    for (int iteration = 0; iteration < options->iterations; iteration++) {
        RANGE_BEGIN("iteration");
        squares = iterate(backend);
        RANGE_END();
    }
    double seconds = MPI_Wtime() - began;
    backend->stop();

    if (world.rank == 0) {
        printf("jacobi: %d x %d points, %d iterations, %d %s on the %s, halos by %s\n", size, size,
               options->iterations, world.ranks, world.ranks == 1 ? "rank" : "ranks", backend->name,
               route);
        printf("jacobi: %.4f ms an iteration\n", 1e3 * seconds / options->iterations);
        printf("jacobi: residual %.12e\n", sqrt(squares) / size);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.ranks);

    struct options options;
    enum verdict verdict = options_parse(&options, argc, argv, world.rank, world.ranks);
    if (verdict == OPTIONS_RUN)
        solve(&options);

    MPI_Finalize();
    return verdict == OPTIONS_WRONG ? EXIT_USAGE : EXIT_SUCCESS;
}
