#include "slab.h"

#include <math.h>

static int rows_before(int size, int rank, int ranks)
{
    return (int)((long long)size * rank / ranks);
}

struct slab slab_of_rank(int size, int rank, int ranks, double work)
{
    int rows_above = rows_before(size, rank, ranks);
    int rows = rows_before(size, rank + 1, ranks) - rows_above;
    return (struct slab){
        .band.rows = rows,
        .band.columns = size,
        .band.rows_above = rows_above,
        .band.visits = lround(rows * work),
        .band.spacing = 1.0 / (size + 1),
        .neighbour[ABOVE] = rank > 0 ? rank - 1 : MPI_PROC_NULL,
        .neighbour[BELOW] = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL,
    };
}

bool slab_has_neighbour(const struct slab *slab, enum side side)
{
    return slab->neighbour[side] != MPI_PROC_NULL;
}

size_t slab_edge(const struct slab *slab, enum side side)
{
    return band_index(slab->band, side == ABOVE ? 1 : slab->band.rows, 1);
}

size_t slab_halo(const struct slab *slab, enum side side)
{
    return band_index(slab->band, side == ABOVE ? 0 : slab->band.rows + 1, 1);
}

void slab_swap(const struct slab *slab, const struct swap swaps[SIDES], MPI_Datatype type)
{
    MPI_Request requests[2 * SIDES];
    MPI_Status statuses[2 * SIDES];
    int posted = 0;
    for (enum side side = ABOVE; side < SIDES; side++) {
        if (!slab_has_neighbour(slab, side))
            continue;
        const struct swap *swap = &swaps[side];
        int peer = slab->neighbour[side];
        MPI_Irecv(swap->in, swap->count, type, peer, 0, MPI_COMM_WORLD, &requests[posted++]);
        MPI_Isend(swap->out, swap->count, type, peer, 0, MPI_COMM_WORLD, &requests[posted++]);
    }
    if (posted)
        MPI_Waitall(posted, requests, statuses);
}
