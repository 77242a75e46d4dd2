/* Makes 100 reductions, leaves a file for each rank, and never reaches MPI_Finalize. */
#include "../programs/scenario.h"

#include <fcntl.h>
#include <signal.h>

static void work(void)
{
    for (int i = 0; i < 100; i++)
        MPI_Allreduce(MPI_IN_PLACE, &(int){1}, 1, MPI_INT, MPI_SUM, WORLD);
    char name[32];
    snprintf(name, sizeof name, "stuck-%d", rank);
    EXPECT(close(creat(name, 0600)) == 0);
    MPI_Barrier(WORLD);
}

static void waiting(void)
{
    work();
    for (;;)
        pause();
}

static void deaf(void)
{
    signal(SIGTERM, SIG_IGN);
    waiting();
}

static void aborting(void)
{
    if (rank != 3)
        waiting();
    work();
    MPI_Abort(WORLD, 7);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(waiting), SCENARIO(deaf), SCENARIO(aborting), {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
