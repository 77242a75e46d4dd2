#include "pmpi/blocks.h"

#include "pmpi/fortran.h"

static int64_t count_of(const struct blocks *blocks, int index)
{
    if (!blocks->count_size)
        return blocks->count;
    return blocks->count_size == sizeof(int) ? ((const int *)blocks->counts)[index]
                                             : ((const MPI_Count *)blocks->counts)[index];
}

int64_t block_bytes(const struct blocks *blocks, int index)
{
    MPI_Datatype type = blocks->types           ? blocks->types[index]
                        : blocks->fortran_types ? fortran_datatype(blocks->fortran_types[index])
                                                : blocks->type;
    return data_bytes(count_of(blocks, index), type);
}

int64_t total_bytes(const struct blocks *blocks, int ranks)
{
    if (!blocks->count_size)
        return data_bytes(blocks->count * ranks, blocks->type);
    bool typed = blocks->types || blocks->fortran_types;
    int64_t total = 0;
    for (int i = 0; i < ranks; i++)
        total += typed ? block_bytes(blocks, i) : count_of(blocks, i);
    return typed ? total : data_bytes(total, blocks->type);
}
