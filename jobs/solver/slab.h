/* How the grid's rows are shared among the ranks, and how a rank talks to its two neighbours. */
#ifndef JACOBI_SLAB_H
#define JACOBI_SLAB_H

#include <mpi.h>
#include <stdbool.h>

#include "stencil.h"

enum side { ABOVE, BELOW, SIDES };

struct slab {
    struct band band;
    int neighbour[SIDES]; /* MPI_PROC_NULL at the border */
};

/* A message to one neighbour, and room for one of the same length from it. */
struct swap {
    const void *out;
    void *in;
    int count;
};

/* `work` is 1, or how many times over this rank computes its rows. Needs size >= ranks. */
struct slab slab_of_rank(int size, int rank, int ranks, double work);

bool slab_has_neighbour(const struct slab *slab, enum side side);

/* Where, in a grid, the row lies that the neighbour on this side needs. */
size_t slab_edge(const struct slab *slab, enum side side);

/* Where that neighbour's edge row belongs. */
size_t slab_halo(const struct slab *slab, enum side side);

/* Returns when both swaps are done. A side without a neighbour is left untouched. */
void slab_swap(const struct slab *slab, const struct swap swaps[SIDES], MPI_Datatype type);

#endif
