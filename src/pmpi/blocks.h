/* The sizes of a buffer that holds a block for each rank, as counts and types describe it. */
#ifndef RANKTRACE_PMPI_BLOCKS_H
#define RANKTRACE_PMPI_BLOCKS_H

#include "pmpi/library.h"

struct blocks {
    int64_t count;
    const void *counts; /* in place of `count`: int or MPI_Count, as count_size says */
    size_t count_size;
    MPI_Datatype type;
    const MPI_Datatype *types; /* one of these two in place of `type` */
    const MPI_Fint *fortran_types;
};

int64_t block_bytes(const struct blocks *blocks, int index);
int64_t total_bytes(const struct blocks *blocks, int ranks);

#endif
