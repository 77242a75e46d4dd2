/* Passes STEPS messages round a ring, and watches what ranktrace does in MPI_Init and MPI_Finalize:
 * it defines some PMPI functions itself, and ranktrace looks in the executable first.
 *
 *     PROGRAM STEPS SECONDS
 *
 * A rank that is not done after SECONDS leaves its stack in `stuck-PID`. Otherwise it writes a file
 * `rank-N`, with lines of these forms:
 *
 *     PHASE began|ended NANOSECONDS_OF_THE_WALL_CLOCK
 *     PHASE send|receive PEER TAG      on the link between the ranks
 *     PHASE clock|collective 0 0       a message of the clock's; any collective */
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define REAL(name, ...) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(__VA_ARGS__)

static struct {
    FILE *lines;
    const char *phase; /* NULL while the program itself runs */
    MPI_Comm *link;
    int has_begun;
} watch;

static void note_time(const char *what)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    fprintf(watch.lines, "%s %s %lld\n", watch.phase, what,
            now.tv_sec * 1000000000LL + now.tv_nsec);
}

static void note(const char *what, int peer, int tag)
{
    if (!watch.phase)
        return;
    if (!watch.has_begun++)
        note_time("began");
    fprintf(watch.lines, "%s %s %d %d\n", watch.phase, what, peer, tag);
}

static int is_link(MPI_Comm comm)
{
    return watch.link && comm == *watch.link;
}

int PMPI_Comm_idup(MPI_Comm comm, MPI_Comm *made, MPI_Request *request)
{
    watch.link = made;
    note("collective", 0, 0);
    return REAL(PMPI_Comm_idup, comm, made, request);
}

int PMPI_Comm_free(MPI_Comm *comm)
{
    if (comm == watch.link)
        note_time("ended");
    return REAL(PMPI_Comm_free, comm);
}

int PMPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    note("collective", 0, 0);
    return REAL(PMPI_Ibarrier, comm, request);
}

int PMPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *made)
{
    note("collective", 0, 0);
    return REAL(PMPI_Comm_split, comm, color, key, made);
}

int PMPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    note(is_link(comm) ? "send" : "clock", to, tag);
    return REAL(PMPI_Send, data, count, type, to, tag, comm);
}

int PMPI_Issend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    note(is_link(comm) ? "send" : "clock", to, tag);
    return REAL(PMPI_Issend, data, count, type, to, tag, comm, request);
}

int PMPI_Irecv(void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    note(is_link(comm) ? "receive" : "clock", from, tag);
    return REAL(PMPI_Irecv, data, count, type, from, tag, comm, request);
}

static char stuck_name[32];
static void *frames[32];

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): backtrace has loaded its library before */
static void give_up(int signal_number)
{
    backtrace_symbols_fd(frames, backtrace(frames, 32), creat(stuck_name, 0600));
    sleep(2); /* or the launcher would end the others before they have told theirs */
    _exit(128 + signal_number);
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */

static void limit_time(const char *seconds)
{
    snprintf(stuck_name, sizeof stuck_name, "stuck-%d", getpid());
    backtrace(frames, 1);
    signal(SIGALRM, give_up);
    alarm((unsigned)strtol(seconds, NULL, 10));
}

int main(int argc, char **argv)
{
    char *text = NULL;
    size_t size = 0;
    if (argc != 3 || !(watch.lines = open_memstream(&text, &size)))
        return 2;
    int rank;
    int ranks;
    limit_time(argv[2]);
    watch.phase = "start";
    MPI_Init(NULL, NULL);
    note_time("ended");
    watch.phase = NULL;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (long step = strtol(argv[1], NULL, 10), received; step > 0; step--)
        MPI_Sendrecv(&step, 1, MPI_LONG, (rank + 1) % ranks, 0, &received, 1, MPI_LONG,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);

    watch.phase = "finish";
    watch.has_begun = 0;
    MPI_Finalize();

    char name[32];
    snprintf(name, sizeof name, "rank-%d", rank);
    FILE *file = fopen(name, "w");
    return fclose(watch.lines) || !file || fputs(text, file) < 0 || fclose(file);
}
