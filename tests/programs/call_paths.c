/* Reaches one barrier by two paths, 30 and 10 times, and polls in vain 100 times. */
#include <mpi.h>

static void meet(int times)
{
    for (int i = 0; i < times; i++)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void often(void)
{
    meet(30);
}

static void seldom(void)
{
    meet(10);
}

static void look(void)
{
    int found;
    for (int i = 0; i < 100; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    often();
    seldom();
    look();
    MPI_Finalize();
    return 0;
}
