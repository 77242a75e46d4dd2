/* Collectives and communicators that are known beforehand, on four ranks. Whatever MPI must ignore
 * is garbage here. */
#include "scenario.h"

#define NO_TYPE MPI_DATATYPE_NULL

static const int *volatile no_counts = (const int *)8;
static int out[256];
static int in[256];
static const int counts[] = {1, 2, 3, 4};
static const int places[] = {0, 16, 32, 48};

static void common(void)
{
    int root = rank == 1;
    int mine[] = {rank + 1, rank + 1, rank + 1, rank + 1};
    MPI_Request request;
    MPI_Barrier(WORLD);
    MPI_Bcast(out, 5, MPI_INT, 1, WORLD);
    MPI_Reduce(root ? MPI_IN_PLACE : out, in, 3, MPI_DOUBLE, MPI_SUM, 1, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Gather(out, 2, MPI_INT, in, root ? 2 : -7, root ? MPI_INT : NO_TYPE, 1, WORLD);
    MPI_Gatherv(root ? MPI_IN_PLACE : out, root ? -7 : rank + 1, root ? NO_TYPE : MPI_INT, in,
                root ? counts : no_counts, places, root ? MPI_INT : NO_TYPE, 1, WORLD);
    MPI_Scatter(out, 3, root ? MPI_INT : NO_TYPE, in, 3, MPI_INT, 1, WORLD);
    MPI_Scatterv(out, root ? counts : no_counts, places, root ? MPI_INT : NO_TYPE, in, rank + 1,
                 MPI_INT, 1, WORLD);
    MPI_Allgather(MPI_IN_PLACE, -7, NO_TYPE, in, 2, MPI_INT, WORLD);
    MPI_Allgatherv(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    MPI_Alltoallv(out, counts, places, MPI_INT, in, mine, places, MPI_INT, WORLD);
    MPI_Datatype types[] = {MPI_BYTE, MPI_SHORT, MPI_INT, MPI_DOUBLE};
    MPI_Datatype own[] = {types[rank], types[rank], types[rank], types[rank]};
    int ones[] = {1, 1, 1, 1};
    MPI_Alltoallw(out, ones, places, types, in, ones, places, own, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Exscan(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Iallreduce(out, in, 6, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void use(MPI_Comm comm, const char *name)
{
    if (comm == MPI_COMM_NULL)
        return;
    MPI_Comm_set_name(comm, name);
    MPI_Bcast(out, 1, MPI_INT, 0, comm);
}

static void communicators(void)
{
    MPI_Comm half;
    MPI_Comm comm;
    MPI_Comm inter;
    for (int i = 0; i < 2; i++) {
        MPI_Comm_dup(WORLD, &comm);
        use(comm, i ? "second copy" : "first copy");
        MPI_Comm_free(&comm);
    }
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    use(half, rank % 2 ? "odd" : "even");
    MPI_Comm_split(WORLD, rank ? 0 : MPI_UNDEFINED, rank == 1, &comm);
    use(comm, "not \xff\x1b zero");
    MPI_Comm_dup(half, &comm);
    use(comm, rank % 2 ? "odd copy" : "even copy");

    MPI_Intercomm_create(half, 0, WORLD, rank % 2 ? 2 : 3, 9, &inter);
    MPI_Comm_set_name(inter, "between");
    MPI_Bcast(out, 7, MPI_INT, rank == 0 ? MPI_ROOT : rank == 2 ? MPI_PROC_NULL : 1, inter);
    MPI_Sendrecv(out, 1, MPI_INT, rank < 2, 0, in, 1, MPI_INT, MPI_ANY_SOURCE, 0, inter,
                 MPI_STATUS_IGNORE);

    MPI_Cart_create(WORLD, 1, (int[]){4}, (int[]){0}, 0, &comm);
    MPI_Comm_set_name(comm, "line");
    MPI_Neighbor_alltoall(out, 3, MPI_INT, in, 3, MPI_INT, comm);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(common), SCENARIO(communicators), {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
