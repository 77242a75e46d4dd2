/* The grid in host memory. */
#include <stdio.h>
#include <stdlib.h>

#include "backend.h"
#include "options.h"

static struct {
    struct slab slab;
    double *grid, *spare;
    double squared_residual;
} cpu;

static int start(const struct slab *slab, bool ipc)
{
    (void)ipc;
    size_t points = band_points(slab->band);
    cpu.slab = *slab;
    cpu.grid = calloc(points, sizeof *cpu.grid);
    cpu.spare = calloc(points, sizeof *cpu.spare);
    if (!cpu.grid || !cpu.spare) {
        fprintf(stderr, "jacobi: no memory for two grids of %zu points: lower --size\n", points);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    return 0;
}

static void sweep(void)
{
    struct band band = cpu.slab.band;
    double *from = cpu.grid, *to = cpu.spare;
    double sum = 0;
    for (long visit = 0; visit < band.visits; visit++) {
        int row = 1 + (int)(visit % band.rows);
        double row_sum = 0;
        for (int column = 1; column <= band.columns; column++)
            row_sum += relax_point(band, from, to, row, column);
        /* A branch would let the compiler make the repeated visits cheaper than the first. */
        sum += row_sum * (visit < band.rows);
    }
    cpu.squared_residual = sum;
    cpu.grid = to;
    cpu.spare = from;
}

static void exchange_halos(void)
{
    struct swap swaps[SIDES];
    for (enum side side = ABOVE; side < SIDES; side++)
        swaps[side] = (struct swap){.out = cpu.grid + slab_edge(&cpu.slab, side),
                                    .in = cpu.grid + slab_halo(&cpu.slab, side),
                                    .count = cpu.slab.band.columns};
    slab_swap(&cpu.slab, swaps, MPI_DOUBLE);
}

static double squared_residual(void)
{
    return cpu.squared_residual;
}

static void stop(void)
{
    free(cpu.grid);
    free(cpu.spare);
}

const struct backend cpu_backend = {
    .name = "CPU",
    .default_size = DEFAULT_CPU_SIZE,
    .start = start,
    .sweep = sweep,
    .exchange_halos = exchange_halos,
    .squared_residual = squared_residual,
    .stop = stop,
};
