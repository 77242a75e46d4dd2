/* An MPI program whose CUDA calls are those of a tape. Trace it with RANKTRACE_CLOCK=monotonic. */
#include "mock.h"
#include "paced.h"

#include <mpi.h>

/* As a reduction, so that the calls are made inside an MPI call. */
static void play(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    play_paced();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Op operation;
    MPI_Op_create(play, 1, &operation);
    MPI_Reduce_local(&(int){0}, &(int){0}, 1, MPI_INT, operation);
    mock_finish_work();
    static _Alignas(2) char buffers[2]; /* to the mock driver, an odd address is the GPU's */
    MPI_Sendrecv(&buffers[1], 1, MPI_BYTE, 0, 0, &buffers[0], 1, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD); /* no rank gives up its claim on the GPU before all have asked */
    return MPI_Finalize();
}
