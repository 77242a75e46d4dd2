/* What MPI 4.0 added, on two ranks. Open MPI 5 has all of it but the large counts. */
#include "scenario.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAVE_MPI_4 1

static int out[64];
static int in[3][64];

/* Two partitioned operations of 16 and 32 bytes share their envelope with an ordinary message of
 * 4, and the two sides start them in opposite orders. */
static void partitioned(void)
{
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++) {
        if (rank == 0)
            MPI_Psend_init(out, 4, i + 1, MPI_INT, 1, 7, WORLD, MPI_INFO_NULL, &requests[i]);
        else
            MPI_Precv_init(in[i], 4, i + 1, MPI_INT, 0, 7, WORLD, MPI_INFO_NULL, &requests[i]);
    }
    for (int round = 0; round < 2; round++) {
        MPI_Start(&requests[rank]);
        MPI_Start(&requests[!rank]);
        for (int i = 0; i < 2 && rank == 0; i++)
            MPI_Pready_range(0, 3, requests[i]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        if (rank == 0)
            MPI_Send(out, 1, MPI_INT, 1, 7, WORLD);
        else
            MPI_Recv(in[2], 1, MPI_INT, 0, 7, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void persistent_collectives(void)
{
    MPI_Request requests[2];
    MPI_Allreduce_init(out, in[0], 3, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Bcast_init(in[1], 5, MPI_INT, 1, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&requests[round ? rank : 0]);
        MPI_Start(&requests[round ? !rank : 1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(WORLD);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void exchanges(void)
{
    MPI_Request request;
    MPI_Isendrecv(out, 1 + rank, MPI_INT, !rank, 3, in[0], 64, MPI_INT, !rank, 3, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Isendrecv_replace(in[0], 5, MPI_INT, !rank, 3, !rank, 3, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 7, MPI_INT, !rank, 3, in[0], 64, MPI_INT, !rank, 3, WORLD, MPI_STATUS_IGNORE);
}

static int use_only_a_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int total = 21;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, comm);
    printf("%d\n", total);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    return MPI_Session_finalize(&session);
}

static void session_outlives_world(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Barrier(WORLD);
    MPI_Finalize();
    exit(MPI_Session_finalize(&session));
}
#endif

#if MPI_VERSION >= 4
/* Rank 0 uses the large-count forms and rank 1 the ordinary ones, which MPI lets match. */
static void large_counts(void)
{
    if (rank == 0) {
        const MPI_Count counts[] = {2, 3};
        const MPI_Aint places[] = {0, 8};
        MPI_Send_c(out, 6, MPI_INT, 1, 0, WORLD);
        MPI_Recv_c(in[0], 64, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Allgatherv_c(out, 2, MPI_INT, in[0], counts, places, MPI_INT, WORLD);
    } else {
        MPI_Recv(in[0], 64, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(out, 7, MPI_INT, 0, 0, WORLD);
        MPI_Allgatherv(out, 3, MPI_INT, in[0], (int[]){2, 3}, (int[]){0, 8}, MPI_INT, WORLD);
    }
    /* The root of a broadcast to nobody else touches no memory. */
    MPI_Bcast_c(out, (MPI_Count)5 << 30, MPI_BYTE, 0, MPI_COMM_SELF);
}
#endif

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
#ifdef HAVE_MPI_4
        SCENARIO(partitioned),
        SCENARIO(persistent_collectives),
        SCENARIO(exchanges),
        SCENARIO(session_outlives_world),
#endif
#if MPI_VERSION >= 4
        SCENARIO(large_counts),
#endif
        {0}
    };
#ifdef HAVE_MPI_4
    if (argc > 1 && strcmp(argv[1], "only_a_session") == 0)
        return use_only_a_session();
#endif
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
