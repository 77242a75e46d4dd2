/* Point-to-point traffic that is known beforehand. A message's size is its identity: within an
 * envelope no two are equally long, so a wrong pairing shows. Most scenarios are for two ranks. */
#include "scenario.h"

enum { ROOM = 1 << 16 };

static char out[ROOM];
static char in[8][ROOM];

static void send_bytes(int size, int tag)
{
    MPI_Send(out, size, MPI_BYTE, 1, tag, WORLD); /* call site: send_bytes */
}

static void receive(int tag)
{
    MPI_Recv(in[0], ROOM, MPI_BYTE, 0, tag, WORLD, MPI_STATUS_IGNORE);
}

static void post(int slot, int source, int tag, MPI_Request *request)
{
    MPI_Irecv(in[slot], ROOM, MPI_BYTE, source, tag, WORLD, request);
}

static void ring(void)
{
    for (long i = 0; i < number; i++) {
        MPI_Request requests[2];
        post(0, (rank + ranks - 1) % ranks, (int)(i % 3), &requests[0]);
        MPI_Isend(out, (int)(i % 251) + rank, MPI_BYTE, (rank + 1) % ranks, (int)(i % 3), WORLD,
                  &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
}

static void modes(void)
{
    static char attached[ROOM];
    MPI_Request requests[8];
    MPI_Datatype triple;
    for (int i = 0; rank == 1 && i < 8; i++)
        post(i, 0, 5, &requests[i]);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Buffer_attach(attached, sizeof attached);
        MPI_Send(out, 1, MPI_INT, 1, 5, WORLD);
        MPI_Bsend(out, 2, MPI_INT, 1, 5, WORLD);
        MPI_Ssend(out, 3, MPI_INT, 1, 5, WORLD);
        MPI_Rsend(out, 4, MPI_INT, 1, 5, WORLD);
        MPI_Ibsend(out, 5, MPI_INT, 1, 5, WORLD, &requests[0]);
        MPI_Issend(out, 6, MPI_INT, 1, 5, WORLD, &requests[1]);
        MPI_Irsend(out, 7, MPI_INT, 1, 5, WORLD, &requests[2]);
        MPI_Type_vector(3, 1, 2, MPI_INT, &triple);
        MPI_Type_commit(&triple);
        MPI_Isend(out, 3, triple, 1, 5, WORLD, &requests[3]);
        MPI_Type_free(&triple);
    }
    MPI_Waitall(rank ? 8 : 4, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv(out, 40 + rank, MPI_BYTE, !rank, 6, in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE,
                 MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in[0], 50, MPI_BYTE, !rank, 7, !rank, 7, WORLD, MPI_STATUS_IGNORE);
}

/* Message n has tag n, and is completed by the nth function. */
static void families(void)
{
    for (int tag = 0; tag < 8 && rank == 0; tag++)
        send_bytes(tag + 1, tag);
    for (int tag = 0; tag < 8 && rank == 1; tag++) {
        MPI_Request list[20];
        int indices[20];
        int index;
        for (int i = 0; i < 20; i++)
            list[i] = MPI_REQUEST_NULL;
        post(0, MPI_ANY_SOURCE, tag, &list[17]);
        while (list[17] != MPI_REQUEST_NULL) {
            int flag;
            if (tag == 0)
                MPI_Wait(&list[17], MPI_STATUS_IGNORE);
            else if (tag == 1)
                MPI_Test(&list[17], &flag, MPI_STATUS_IGNORE);
            else if (tag == 2)
                MPI_Waitany(20, list, &index, MPI_STATUS_IGNORE);
            else if (tag == 3)
                MPI_Testany(20, list, &index, &flag, MPI_STATUS_IGNORE);
            else if (tag == 4)
                MPI_Waitall(20, list, MPI_STATUSES_IGNORE);
            else if (tag == 5)
                MPI_Testall(20, list, &flag, MPI_STATUSES_IGNORE);
            else if (tag == 6)
                MPI_Waitsome(20, list, &index, indices, MPI_STATUSES_IGNORE);
            else
                MPI_Testsome(20, list, &index, indices, MPI_STATUSES_IGNORE);
        }
    }
}

/* Small sends may all share one handle. Both sides complete in reverse. */
static void reversed(void)
{
    MPI_Request requests[6];
    for (int i = 0; i < 6; i++) {
        if (rank == 0)
            MPI_Isend(out, i + 1, MPI_BYTE, 1, 3, WORLD, &requests[i]);
        else
            post(i, i % 2 ? MPI_ANY_SOURCE : 0, i % 3 ? MPI_ANY_TAG : 3, &requests[i]);
    }
    for (int i = 6; i-- > 0;)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static void no_messages(void)
{
    MPI_Request requests[2];
    MPI_Send(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in[0], 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Isend(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    post(0, MPI_PROC_NULL, 0, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    post(0, MPI_ANY_SOURCE, 0, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    rank == 0 ? send_bytes(9, 0) : receive(0);
}

static void persistent(void)
{
    MPI_Request requests[2];
    MPI_Send_init(out, 10 + rank, MPI_BYTE, !rank, 4, WORLD, &requests[0]);
    MPI_Recv_init(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 4, WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* inactive: completes nothing */
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void probes(void)
{
    MPI_Message first;
    MPI_Message second;
    MPI_Request request;
    for (int i = 1; i <= 4 && rank == 0; i++)
        send_bytes(i, 2);
    if (rank == 0)
        return;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Probe(0, 2, WORLD, MPI_STATUS_IGNORE);
    receive(2);
    MPI_Mprobe(0, 2, WORLD, &first, MPI_STATUS_IGNORE);
    for (int found = 0; !found;)
        MPI_Improbe(0, MPI_ANY_TAG, WORLD, &found, &second, MPI_STATUS_IGNORE);
    receive(2);
    MPI_Imrecv(in[1], ROOM, MPI_BYTE, &second, &request);
    MPI_Mrecv(in[0], ROOM, MPI_BYTE, &first, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Tag 1 is first taken by a freed receive from rank 0, tag 2 by a freed wildcard. */
static void freed(void)
{
    for (int tag = 1; tag <= 3; tag++) {
        MPI_Request request;
        if (rank == 0) {
            send_bytes(1, tag);
            send_bytes(2, tag);
            continue;
        }
        post(tag, tag == 2 ? MPI_ANY_SOURCE : 0, tag, &request);
        tag == 3 ? MPI_Wait(&request, MPI_STATUS_IGNORE) : MPI_Request_free(&request);
        receive(tag);
    }
}

static int errors_raised;

static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    errors_raised++;
}

static void errors(void)
{
    MPI_Errhandler handler;
    int codes[3] = {0};
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    codes[0] = MPI_Send(out, 1, MPI_BYTE, 99, 0, WORLD);
    codes[1] = MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 0, WORLD);
    if (rank == 0) {
        send_bytes(100, 0);
        send_bytes(7, 0);
        return;
    }
    codes[2] = MPI_Recv(in[0], 10, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    receive(0);
    for (int i = 0; i < 3; i++)
        MPI_Error_class(codes[i], &codes[i]);
    printf("classes %d %d %d, raised %d\n", codes[0], codes[1], codes[2], errors_raised);
}

static void polls(void)
{
    MPI_Request request;
    int flag;
    post(0, rank, 0, &request);
    for (long i = 0; i < number; i++)
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_SELF);
    for (int i = 0; i < 20; i++) {
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        usleep(1000);
        MPI_Iprobe(rank, 1, WORLD, &flag, MPI_STATUS_IGNORE);
        MPI_Iprobe(rank, 2, WORLD, &flag, MPI_STATUS_IGNORE);
    }
    MPI_Send(out, 1, MPI_BYTE, rank, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Many runs, so that some of them meet the end of a spool block. */
static void many_runs(void)
{
    for (long i = 0; i < number; i++) {
        int flag;
        for (int poll = 0; poll < 3; poll++)
            MPI_Iprobe(rank, 1, WORLD, &flag, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_SELF);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(ring),        SCENARIO(modes),      SCENARIO(families),  SCENARIO(reversed),
        SCENARIO(no_messages), SCENARIO(persistent), SCENARIO(probes),    SCENARIO(freed),
        SCENARIO(errors),      SCENARIO(polls),      SCENARIO(many_runs), {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
