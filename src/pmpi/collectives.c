#include "pmpi/collectives.h"

#include "core/lane.h"

/* This rank's part in an operation. */
struct role {
    int rank, size;
    int peers;       /* the ranks that it exchanges with: the remote group's, if there is one */
    bool root, leaf; /* the root of an intracommunicator is both */
    int64_t root_code;
};

static struct role role_in(MPI_Comm comm, const int *root)
{
    struct role role = {.root_code = RECORD_ANY};
    int inter = 0;
    pmpi.Comm_rank(comm, &role.rank);
    pmpi.Comm_size(comm, &role.size);
    pmpi.Comm_test_inter(comm, &inter);
    role.peers = role.size;
    if (inter)
        pmpi.Comm_remote_size(comm, &role.peers);
    if (root) {
        role.root = inter ? *root == MPI_ROOT : *root == role.rank;
        role.leaf = !inter || (*root != MPI_ROOT && *root != MPI_PROC_NULL);
        role.root_code = role.root ? RECORD_THIS_RANK : role.leaf ? *root : RECORD_ANY;
    }
    return role;
}

static void record(MPI_Comm comm, int64_t root, int64_t sent, int64_t received)
{
    if (!put_collective(&this_lane, (struct collective_record){HANDLE(comm), root, sent, received}))
        lane_lose(&this_lane, TABLE_mpi_collectives);
}

/* The size of the rank's own block, which in place is described by the other buffer. */
static int64_t own_bytes(const struct role *role, const void *buffer, const struct blocks *own,
                         const struct blocks *all)
{
    return buffer == MPI_IN_PLACE ? block_bytes(all, role->rank) : block_bytes(own, 0);
}

void record_barrier(MPI_Comm comm)
{
    record(comm, RECORD_ANY, 0, 0);
}

void record_broadcast(MPI_Comm comm, int root, const struct blocks *data)
{
    struct role role = role_in(comm, &root);
    int64_t bytes = role.root || role.leaf ? block_bytes(data, 0) : 0;
    record(comm, role.root_code, role.root ? bytes : 0, role.root ? 0 : bytes);
}

void record_reduce(MPI_Comm comm, int root, const struct blocks *data)
{
    struct role role = role_in(comm, &root);
    int64_t bytes = role.root || role.leaf ? block_bytes(data, 0) : 0;
    record(comm, role.root_code, role.leaf ? bytes : 0, role.root ? bytes : 0);
}

void record_allreduce(MPI_Comm comm, const struct blocks *data)
{
    int64_t bytes = block_bytes(data, 0);
    record(comm, RECORD_ANY, bytes, bytes);
}

void record_exscan(MPI_Comm comm, const struct blocks *data)
{
    int64_t bytes = block_bytes(data, 0);
    record(comm, RECORD_ANY, bytes, role_in(comm, NULL).rank == 0 ? 0 : bytes);
}

/* Its counts are by local rank, on an intercommunicator too. */
void record_reduce_scatter(MPI_Comm comm, const struct blocks *data)
{
    struct role role = role_in(comm, NULL);
    record(comm, RECORD_ANY, total_bytes(data, role.size), block_bytes(data, role.rank));
}

void record_gather(MPI_Comm comm, int root, const void *buffer, const struct blocks *out,
                   const struct blocks *in)
{
    struct role role = role_in(comm, &root);
    record(comm, role.root_code,
           role.leaf ? own_bytes(&role, role.root ? buffer : NULL, out, in) : 0,
           role.root ? total_bytes(in, role.peers) : 0);
}

void record_scatter(MPI_Comm comm, int root, const void *buffer, const struct blocks *out,
                    const struct blocks *in)
{
    struct role role = role_in(comm, &root);
    record(comm, role.root_code, role.root ? total_bytes(out, role.peers) : 0,
           role.leaf ? own_bytes(&role, role.root ? buffer : NULL, in, out) : 0);
}

void record_allgather(MPI_Comm comm, const void *buffer, const struct blocks *out,
                      const struct blocks *in)
{
    struct role role = role_in(comm, NULL);
    record(comm, RECORD_ANY, own_bytes(&role, buffer, out, in), total_bytes(in, role.peers));
}

void record_alltoall(MPI_Comm comm, const void *buffer, const struct blocks *out,
                     const struct blocks *in)
{
    int peers = role_in(comm, NULL).peers;
    int64_t received = total_bytes(in, peers);
    record(comm, RECORD_ANY, buffer == MPI_IN_PLACE ? received : total_bytes(out, peers), received);
}

/* At the edge of a grid a neighbour is MPI_PROC_NULL: it has a block, but nothing moves. */
static int64_t grid_bytes(MPI_Comm comm, const struct blocks *blocks)
{
    int dimensions = 0;
    int64_t total = 0;
    pmpi.Cartdim_get(comm, &dimensions);
    for (int dimension = 0; dimension < dimensions; dimension++) {
        int neighbours[2];
        pmpi.Cart_shift(comm, dimension, 1, &neighbours[0], &neighbours[1]);
        for (int side = 0; side < 2; side++)
            if (neighbours[side] != MPI_PROC_NULL)
                total += block_bytes(blocks, 2 * dimension + side);
    }
    return total;
}

static int64_t neighbour_bytes(MPI_Comm comm, const struct blocks *blocks, bool incoming)
{
    int topology = MPI_UNDEFINED;
    int sources = 0;
    int destinations = 0;
    int weighted;
    pmpi.Topo_test(comm, &topology);
    if (topology == MPI_CART)
        return grid_bytes(comm, blocks);
    if (topology == MPI_GRAPH) {
        pmpi.Graph_neighbors_count(comm, role_in(comm, NULL).rank, &sources);
        destinations = sources;
    } else if (topology == MPI_DIST_GRAPH) {
        pmpi.Dist_graph_neighbors_count(comm, &sources, &destinations, &weighted);
    }
    return total_bytes(blocks, incoming ? sources : destinations);
}

void record_neighbours(MPI_Comm comm, bool personal, const struct blocks *out,
                       const struct blocks *in)
{
    int64_t sent = neighbour_bytes(comm, out, false);
    record(comm, RECORD_ANY, personal || sent == 0 ? sent : block_bytes(out, 0),
           neighbour_bytes(comm, in, true));
}
