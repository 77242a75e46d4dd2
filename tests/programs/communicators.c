/* Every way to make a communicator, on four ranks. Each is named for the way, and used. */
#include "scenario.h"

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

static char *program;

static void use(MPI_Comm comm, const char *name)
{
    if (comm == MPI_COMM_NULL)
        return;
    MPI_Comm_set_name(comm, name);
    MPI_Barrier(comm);
}

static MPI_Group group_of(int count, const int *members)
{
    MPI_Group all;
    MPI_Group some;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, count, members, &some);
    return some;
}

static void copies_and_subsets(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &comm);
    use(comm, "dup_with_info");
    MPI_Comm_idup(WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    use(comm, "idup");
    MPI_Comm_create(WORLD, group_of(2, (int[]){3, 1}), &comm);
    use(comm, "create");
    for (int i = 0; i < 2 && rank % 2 == 0; i++) {
        MPI_Comm_create_group(WORLD, group_of(2, (int[]){2, 0}), 5, &comm);
        use(comm, i ? "create_group again" : "create_group");
    }
    MPI_Comm_split_type(WORLD, rank ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, -rank, MPI_INFO_NULL,
                        &comm);
    use(comm, "split_type");
}

static void topologies(void)
{
    MPI_Comm grid;
    MPI_Comm comm;
    int next = (rank + 1) % 4;
    int previous = (rank + 3) % 4;
    int one = 1;
    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &grid);
    use(grid, "cart");
    MPI_Cart_sub(grid, (int[]){1, 0}, &comm);
    use(comm, rank % 2 ? "column 1" : "column 0");
    MPI_Graph_create(WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &comm);
    use(comm, "graph");
    MPI_Dist_graph_create(WORLD, 1, &rank, &one, &next, &one, MPI_INFO_NULL, 0, &comm);
    use(comm, "dist_graph");
    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, &one, 1, &next, &one, MPI_INFO_NULL, 0,
                                   &comm);
    use(comm, "adjacent");
}

static MPI_Comm halves(void)
{
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank / 2, 0, &half);
    use(half, rank < 2 ? "low" : "high");
    return half;
}

static void two_sided(void)
{
    MPI_Comm inter;
    MPI_Comm comm;
    MPI_Intercomm_create(halves(), 0, WORLD, rank < 2 ? 2 : 0, 1, &inter);
    use(inter, "inter");
    MPI_Comm_dup(inter, &comm);
    use(comm, "inter dup");
    MPI_Comm_split(inter, rank % 2, 0, &comm);
    use(comm, rank % 2 ? "inter odd" : "inter even");
    MPI_Intercomm_merge(inter, rank < 2, &comm);
    use(comm, "merge");
}

static void ordinary(void)
{
    copies_and_subsets();
    topologies();
    two_sided();
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void from_groups(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Group low = group_of(2, (int[]){0, 1});
    MPI_Group high = group_of(2, (int[]){2, 3});
    MPI_Comm_idup_with_info(WORLD, MPI_INFO_NULL, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    use(comm, "idup_with_info");
    MPI_Comm_create_from_group(group_of(4, (int[]){0, 1, 2, 3}), "a", MPI_INFO_NULL,
                               MPI_ERRORS_ARE_FATAL, &comm);
    use(comm, "from_group");
    MPI_Intercomm_create_from_groups(rank < 2 ? low : high, 0, rank < 2 ? high : low, 0, "b",
                                     MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    use(comm, "from_groups");
}
#endif

/* One half of the job connects to the other. */
static void connected(void)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm half = halves();
    MPI_Comm comm;
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, WORLD);
    if (rank < 2)
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, half, &comm);
    else
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, half, &comm);
    use(comm, "connected");
    MPI_Comm_disconnect(&comm);
}

/* For two ranks, which meet at a socket in the working folder. */
static void joined(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "meeting"};
    int link = socket(AF_UNIX, SOCK_STREAM, 0);
    MPI_Comm comm;
    if (rank == 0)
        EXPECT(bind(link, (struct sockaddr *)&address, sizeof address) == 0 && !listen(link, 1));
    MPI_Barrier(WORLD);
    if (rank == 0) {
        link = accept(link, NULL, NULL);
        unlink(address.sun_path);
    } else {
        EXPECT(connect(link, (struct sockaddr *)&address, sizeof address) == 0);
    }
    MPI_Comm_join(link, &comm);
    use(comm, "joined");
    MPI_Comm_disconnect(&comm);
}

/* For one rank, which starts a job in each of the two ways and sends it 12 bytes. */
static void spawning(void)
{
    char *arguments[] = {"spawned", NULL};
    for (int job = 0; job < 2; job++) {
        MPI_Comm child;
        if (job == 0)
            MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, WORLD, &child,
                           MPI_ERRCODES_IGNORE);
        else
            MPI_Comm_spawn_multiple(1, &program, (char **[]){arguments}, (int[]){1},
                                    (MPI_Info[]){MPI_INFO_NULL}, 0, WORLD, &child,
                                    MPI_ERRCODES_IGNORE);
        MPI_Send((int[]){1, 2, 3}, 3, MPI_INT, 0, job, child);
        MPI_Comm_disconnect(&child);
    }
}

static void spawned(void)
{
    MPI_Comm parent;
    int values[3];
    MPI_Comm_get_parent(&parent);
    MPI_Recv(values, 3, MPI_INT, 0, MPI_ANY_TAG, parent, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&parent);
}

/* Rank 0 sends to all others and hears from none, so the arrays differ in length. */
static void star(void)
{
    static int out[16];
    static int in[16];
    static const int rising[] = {1, 2, 3};
    static const int places[] = {0, 4, 8};
    const MPI_Datatype types[] = {MPI_SHORT, MPI_SHORT, MPI_SHORT};
    const MPI_Aint offsets[] = {0, 16, 32};
    int centre = 0;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Dist_graph_create_adjacent(WORLD, rank ? 1 : 0, &centre, rising, rank ? 0 : 3, rising,
                                   rising, MPI_INFO_NULL, 0, &comm);
    MPI_Neighbor_allgather(out, 2, MPI_INT, in, 2, MPI_INT, comm);
    MPI_Neighbor_alltoallv(out, rising, places, MPI_INT, in, &rank, places, MPI_INT, comm);
    MPI_Ineighbor_alltoallw(out, rising, offsets, types, in, &rank, offsets, types, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* For two ranks. Messages with tag 1 may overtake each other; the one with tag 2 may not. */
static void overtaking(void)
{
    MPI_Info info;
    MPI_Comm comms[3];
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_allow_overtaking", "true");
    MPI_Comm_dup_with_info(WORLD, info, &comms[0]);
    MPI_Comm_dup(WORLD, &comms[1]);
    MPI_Comm_set_info(comms[1], info);
    MPI_Comm_dup(WORLD, &comms[2]);
    for (int i = 0; i < 3; i++) {
        int tag = 1 + i / 2;
        MPI_Sendrecv_replace(&number, 1, MPI_LONG, !rank, tag, !rank, tag, comms[i],
                             MPI_STATUS_IGNORE);
    }
}

#ifdef OPEN_MPI
/* On the second communicator, the last rank has the barrier before the all-reduce. */
static void crossed(void)
{
    int size;
    MPI_Comm_size(WORLD, &size);
    for (int i = 0; i < 2; i++) {
        MPI_Comm comm;
        MPI_Request request;
        bool barrier_first = i == 1 && rank == size - 1;
        MPI_Comm_dup(WORLD, &comm);
        use(comm, i ? "crossed" : "in order");
        if (barrier_first)
            MPI_Barrier(comm);
        MPI_Iallreduce(MPI_IN_PLACE, &number, 1, MPI_LONG, MPI_MAX, comm, &request);
        if (!barrier_first)
            MPI_Barrier(comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}
#endif

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(ordinary),
        SCENARIO(connected),
        SCENARIO(joined),
        SCENARIO(spawning),
        SCENARIO(spawned),
        SCENARIO(star),
        SCENARIO(overtaking),
#ifdef OPEN_MPI
        SCENARIO(crossed),
#endif
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
        SCENARIO(from_groups),
#endif
        {0}
    };
    program = argv[0];
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
