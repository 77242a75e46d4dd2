/* Corners of MPI in which a wrapper can change what the program sees, or record what did not
 * happen. What the scenarios print must not depend on being traced. Most are for one rank. */
#include "scenario.h"

static char out[128];
static char in[2][128];

static int class_of(int code)
{
    MPI_Error_class(code, &code);
    return code;
}

/* For two ranks. The first receive is too short, so MPI_Waitall may leave the second pending. */
static void error_in_status(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 0) {
        MPI_Send(out, 100, MPI_BYTE, 1, 0, WORLD);
        usleep(100000);
        MPI_Send(out, 7, MPI_BYTE, 1, 1, WORLD);
        return;
    }
    MPI_Irecv(in[0], 10, MPI_BYTE, 0, 0, WORLD, &requests[0]);
    MPI_Irecv(in[1], 10, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
    EXPECT(class_of(MPI_Waitall(2, requests, statuses)) == MPI_ERR_IN_STATUS);
    EXPECT(class_of(statuses[0].MPI_ERROR) == MPI_ERR_TRUNCATE);
    puts(class_of(statuses[1].MPI_ERROR) == MPI_ERR_PENDING ? "MPI_Wait" : "MPI_Waitall");
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

static void peeking(void)
{
    MPI_Request request;
    MPI_Irecv(in[0], 128, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
    MPI_Send(out, 5, MPI_BYTE, 0, 0, WORLD);
    for (int flag = 0; !flag;)
        MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Open MPI 5's MPI_Testall treats persistent and null requests differently when it has statuses. */
static void ignored_statuses(void)
{
    MPI_Request requests[4] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Recv_init(in[0], 128, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 9, MPI_BYTE, 0, 0, WORLD, &requests[1]);
    MPI_Send_init(out, 1, MPI_BYTE, 0, 1, WORLD, &requests[3]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, requests);
        for (int flag = 0; !flag;)
            EXPECT(MPI_Testall(4, requests, &flag, MPI_STATUSES_IGNORE) == MPI_SUCCESS);
    }
}

/* Open MPI gives a buffered persistent send a new handle if the old one is still in use. */
static void restarted(void)
{
    enum { SIZE = 1 << 20 };
    static char attached[4 * SIZE];
    static char data[SIZE];
    MPI_Request request;
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Bsend_init(data, SIZE, MPI_BYTE, 0, 0, WORLD, &request);
    for (int i = 0; i < 3; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < 3; i++)
        MPI_Recv(data, SIZE, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void freed_while_pending(void)
{
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request requests[2];
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_name(comm, "freed");
    MPI_Type_contiguous(3, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Irecv(in[0], 4, type, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[0]);
    MPI_Isend(out, 2, type, 0, 6, comm, &requests[1]);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Without another rank a broadcast touches no memory. One size passes 2 GiB by its count, and the
 * other by its type. */
static void huge(void)
{
    MPI_Datatype mebibyte;
    MPI_Datatype whole;
    MPI_Type_contiguous(1 << 20, MPI_BYTE, &mebibyte);
    MPI_Type_contiguous(5 << 10, mebibyte, &whole);
    MPI_Type_commit(&mebibyte);
    MPI_Type_commit(&whole);
    MPI_Bcast(out, 3 << 10, mebibyte, 0, WORLD);
    MPI_Bcast(out, 1, whole, 0, WORLD);
}

/* The type has no extent, so 4 GiB and more pass through one mebibyte on either side. */
static void huge_message(void)
{
    enum { SIZE = 1 << 20, COUNT = 4097 };
    static char data[2][SIZE];
    MPI_Datatype block;
    MPI_Datatype flat;
    MPI_Type_contiguous(SIZE, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, 0, &flat);
    MPI_Type_commit(&flat);
    MPI_Sendrecv(data[0], COUNT, flat, 0, 0, data[1], COUNT + 1, flat, 0, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

/* Prints whether the program's first reading of the clock is where the clock begins. */
static void first_wtime(void)
{
    usleep(300000);
    double first = MPI_Wtime();
    puts(first < 0.3 ? "begins here" : "began earlier");
}

static int barrier_on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Barrier(WORLD);
}

static void callback(void)
{
    MPI_Comm comm;
    int key;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, barrier_on_delete, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
}

static void queries(void)
{
    int size;
    MPI_Type_size(MPI_DOUBLE, &size);
    EXPECT(size == sizeof(double));
    MPI_Barrier(WORLD);
}

/* For two ranks. */
static void aborting(void)
{
    if (rank == 1)
        MPI_Sendrecv(out, 3, MPI_BYTE, 0, 0, in[0], 1, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(in[0], 3, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Abort(WORLD, 17);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(error_in_status),
                                                SCENARIO(peeking),
                                                SCENARIO(ignored_statuses),
                                                SCENARIO(restarted),
                                                SCENARIO(freed_while_pending),
                                                SCENARIO(huge),
                                                SCENARIO(huge_message),
                                                SCENARIO(first_wtime),
                                                SCENARIO(callback),
                                                SCENARIO(queries),
                                                SCENARIO(aborting),
                                                {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
