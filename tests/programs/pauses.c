/* Traffic on two ranks that pause and resume on their own. Every message and collective tells its
 * true number by its size: one byte more. */
#include "scenario.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { COMMS = 3, TAGS = 3, ROOM = 8192, BATCH = 4 };

static char out[ROOM], in[BATCH][ROOM];
static unsigned shared_seed, own_seed;
static int recording = 1;

static int agreed(int choices)
{
    return rand_r(&shared_seed) % choices;
}

static int own(int choices)
{
    return rand_r(&own_seed) % choices;
}

static void maybe_switch(void)
{
    if (own(12) == 0)
        MPI_Pcontrol(recording = !recording);
}

static void finish(MPI_Request *request)
{
    maybe_switch();
    int done = 0;
    int index;
    if (own(2))
        MPI_Wait(request, MPI_STATUS_IGNORE);
    else if (own(2))
        MPI_Waitsome(1, request, &done, &index, MPI_STATUSES_IGNORE);
    else
        while (!done)
            MPI_Test(request, &done, MPI_STATUS_IGNORE);
}

static void run_persistent(MPI_Request *request)
{
    maybe_switch();
    MPI_Start(request);
    finish(request);
    finish(request); /* it is inactive now */
    maybe_switch();
    MPI_Request_free(request);
}

static void send_somehow(MPI_Comm comm, int tag, int size)
{
    MPI_Request request;
    int form = own(4);
    if (form == 0) {
        MPI_Send(out, size, MPI_CHAR, 1 - rank, tag, comm);
    } else if (form == 1) {
        MPI_Isend(out, size, MPI_CHAR, 1 - rank, tag, comm, &request);
        finish(&request);
    } else if (form == 2) {
        MPI_Sendrecv(out, size, MPI_CHAR, 1 - rank, tag, in, 0, MPI_CHAR, MPI_PROC_NULL, 0, comm,
                     MPI_STATUS_IGNORE);
    } else {
        MPI_Send_init(out, size, MPI_CHAR, 1 - rank, tag, comm, &request);
        run_persistent(&request);
    }
}

static void receive_somehow(MPI_Comm comm, int tag)
{
    int source = own(3) ? 1 - rank : MPI_ANY_SOURCE;
    tag = own(3) ? tag : MPI_ANY_TAG;
    MPI_Request request;
    MPI_Message message;
    int form = own(4);
    if (form == 0) {
        MPI_Recv(in, ROOM, MPI_CHAR, source, tag, comm, MPI_STATUS_IGNORE);
    } else if (form == 1) {
        MPI_Irecv(in, ROOM, MPI_CHAR, source, tag, comm, &request);
        finish(&request);
    } else if (form == 2) {
        MPI_Mprobe(source, tag, comm, &message, MPI_STATUS_IGNORE);
        maybe_switch();
        MPI_Mrecv(in, ROOM, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv_init(in, ROOM, MPI_CHAR, source, tag, comm, &request);
        run_persistent(&request);
    }
}

/* All are posted before any is completed, and the last completes first. */
static void receive_batch(MPI_Comm comm, int tag)
{
    MPI_Request requests[BATCH];
    for (int i = 0; i < BATCH; i++) {
        maybe_switch();
        MPI_Irecv(in[i], ROOM, MPI_CHAR, own(2) ? 1 - rank : MPI_ANY_SOURCE, tag, comm,
                  &requests[i]);
    }
    finish(&requests[BATCH - 1]);
    maybe_switch();
    MPI_Waitall(BATCH, requests, MPI_STATUSES_IGNORE);
}

struct channel {
    MPI_Comm comm;
    int sent[2][TAGS], collectives;
};

static void step(struct channel *channel)
{
    int what = agreed(40);
    int sender = agreed(2);
    int tag = agreed(TAGS);
    MPI_Request request;
    if (what == 0) {
        MPI_Comm_free(&channel->comm);
        *channel = (struct channel){0};
        MPI_Comm_split(WORLD, 0, rank, &channel->comm);
    } else if (what < 4) {
        MPI_Bcast(in, ++channel->collectives, MPI_CHAR, sender, channel->comm);
    } else if (what < 7) {
        MPI_Ibcast(in, ++channel->collectives, MPI_CHAR, sender, channel->comm, &request);
        finish(&request);
    } else {
        int count = what < 12 ? BATCH : 1;
        for (int i = 0; i < count; i++) {
            int size = ++channel->sent[sender][tag];
            if (rank == sender)
                send_somehow(channel->comm, tag, size);
        }
        if (rank != sender)
            (count == 1 ? receive_somehow : receive_batch)(channel->comm, tag);
    }
}

static void mixed(void)
{
    shared_seed = (unsigned)number;
    own_seed = shared_seed * 2 + (unsigned)rank + 1000;
    struct channel channels[COMMS] = {0};
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_dup(WORLD, &channels[i].comm);
    for (int i = 0; i < 3000; i++) {
        maybe_switch();
        step(&channels[agreed(COMMS)]);
    }
}

static void exchange(int tag, int size)
{
    MPI_Sendrecv(out, size, MPI_CHAR, 1 - rank, tag, in, ROOM, MPI_CHAR, 1 - rank, tag, WORLD,
                 MPI_STATUS_IGNORE);
}

/* A receive for each tag is posted in a pause and withdrawn; that for tag 1 only after it. Those
 * for tags 2 and 3 are wildcards. Tag 4 has none. */
static void cancelled(void)
{
    MPI_Request requests[4];
    MPI_Pcontrol(0);
    for (int tag = 0; tag < 4; tag++)
        MPI_Irecv(in[tag], ROOM, MPI_CHAR, tag < 2 ? 1 - rank : MPI_ANY_SOURCE, tag, WORLD,
                  &requests[tag]);
    for (int window = 0; window < 2; window++) {
        MPI_Pcontrol(window);
        for (int tag = window; tag < 4; tag += 2) {
            MPI_Cancel(&requests[tag]);
            MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(WORLD);
    for (int tag = 0; tag < 5; tag++)
        exchange(tag, 1);
}

/* `number` rounds in a pause, by long-lived persistent requests and by wildcards, and one after. */
static void long_pause(void)
{
    MPI_Request requests[3];
    MPI_Recv_init(in[0], ROOM, MPI_CHAR, rank, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 1, MPI_CHAR, rank, 0, WORLD, &requests[1]);
    for (long round = 0; round <= number; round++) {
        MPI_Pcontrol(round == number);
        MPI_Startall(2, requests);
        MPI_Irecv(in[1], ROOM, MPI_CHAR, MPI_ANY_SOURCE, 1, WORLD, &requests[2]);
        MPI_Send(out, 1, MPI_CHAR, rank, 1, WORLD);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(WORLD);
    }
}

/* More envelopes than a pause counts in memory, twice over, and then the first and a new one. */
static void new_tags(void)
{
    int *largest;
    int found;
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, (void *)&largest, &found);
    EXPECT(found && *largest > number && number > 0);
    for (long round = 0; round < 2 * number + 2; round++) {
        MPI_Pcontrol(round >= 2 * number);
        int tag = (int)(round <= 2 * number ? round % number : number);
        MPI_Sendrecv(out, 1, MPI_CHAR, rank, tag, in, 1, MPI_CHAR, rank, tag, WORLD,
                     MPI_STATUS_IGNORE);
    }
}

static atomic_int threads_left = BATCH;

static void *send_to_self(void *argument)
{
    int tag = (int)(size_t)argument;
    for (int size = 1; size <= 2000; size++) {
        MPI_Request request;
        MPI_Irecv(in[tag], ROOM, MPI_CHAR, size % 3 ? rank : MPI_ANY_SOURCE, tag, WORLD, &request);
        MPI_Send(out, size, MPI_CHAR, rank, tag, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (size % 50 == tag)
            MPI_Pcontrol(size / 50 % 2);
    }
    threads_left--;
    return NULL;
}

/* Each has an envelope to itself, and throws the switch while the others are inside their calls. */
static void threads(void)
{
    pthread_t ids[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        EXPECT(pthread_create(&ids[i], NULL, send_to_self, (void *)i) == 0);
    for (int on = 0; threads_left; on = !on) {
        MPI_Pcontrol(on);
        usleep(50);
    }
    for (size_t i = 0; i < BATCH; i++)
        pthread_join(ids[i], NULL);
}

static atomic_bool receiving;

static void *receive_first(void *unused)
{
    receiving = true;
    MPI_Recv(in[1], ROOM, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

/* A receive that began in a pause is still waiting when another is posted in the window. */
static void outlasting(void)
{
    if (rank == 1) {
        MPI_Barrier(WORLD);
        for (int size = 1; size <= 3; size++)
            MPI_Send(out, size, MPI_CHAR, 0, 0, WORLD);
        return;
    }
    pthread_t id;
    MPI_Request request;
    MPI_Pcontrol(0);
    EXPECT(pthread_create(&id, NULL, receive_first, NULL) == 0);
    while (!receiving)
        usleep(1000);
    usleep(200000);
    MPI_Pcontrol(1);
    MPI_Irecv(in, ROOM, MPI_CHAR, 1, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    pthread_join(id, NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Recv(in, ROOM, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    bool threaded = argc > 1 && (!strcmp(argv[1], "threads") || !strcmp(argv[1], "outlasting"));
    return run_scenario(argc, argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                        (struct scenario[]){SCENARIO(mixed),
                                            SCENARIO(cancelled),
                                            SCENARIO(long_pause),
                                            SCENARIO(new_tags),
                                            SCENARIO(threads),
                                            SCENARIO(outlasting),
                                            {0}});
}
