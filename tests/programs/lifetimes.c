/* Programs that would notice a careless guest, and programs that end badly. */
#include "scenario.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static volatile sig_atomic_t children_signalled;

static void count_child(int signal_number)
{
    (void)signal_number;
    children_signalled++;
}

static void barriers(long count)
{
    for (long i = 0; i < count; i++)
        MPI_Barrier(MPI_COMM_SELF);
}

static void observant(void)
{
    signal(SIGCHLD, count_child);
    for (int i = 0; i < 50000; i++) {
        errno = EDOM;
        barriers(1);
        EXPECT(errno == EDOM);
    }
    MPI_Finalize();
    EXPECT(wait(NULL) == -1 && errno == ECHILD && children_signalled == 0);
    EXPECT(signal(SIGCHLD, SIG_DFL) == count_child);
    exit((int)number);
}

static void forking(void)
{
    barriers(1);
    if (fork() == 0)
        exit(0);
    int status;
    EXPECT(wait(&status) > 0 && status == 0);
    EXPECT(system("true") == 0);
    barriers(1);
}

static void moving(void)
{
    mkdir("elsewhere", 0700);
    EXPECT(chdir("elsewhere") == 0);
}

static int say_goodbye(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    int total = 1;
    return MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, WORLD);
}

static void finalize(void)
{
    MPI_Finalize();
}

static void late(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    atexit(finalize);
    exit(0);
}

/* Passing this limit raises SIGXFSZ, which kills. */
static void small_files(void)
{
    EXPECT(setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)number, (rlim_t)number}) == 0);
    barriers(100000);
}

static void killed(void)
{
    barriers(30000);
    if (rank == 1)
        MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, 0, NULL, 0, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    raise(SIGKILL);
}

static void unfinalized(void)
{
    barriers(3);
    exit(0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(observant),   SCENARIO(forking), SCENARIO(moving),      SCENARIO(late),
        SCENARIO(small_files), SCENARIO(killed),  SCENARIO(unfinalized), {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
