/* Generated GPU work, from the mock of CUPTI, in iterations inside a range and under an id. With an
 * argument, CUDA starts before MPI; with two, the program only waits in a range. */
#include "script.h"

#include <nvtx3/nvToolsExt.h>
#include <ranktrace.h>

#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc > 1)
        ((int (*)(void))dlsym(RTLD_DEFAULT, "InitializeInjection"))();
    if (argc > 2) {
        nvtxRangePushA("loop");
        usleep(700000);
        return nvtxRangePop();
    }
    MPI_Init(&argc, &argv);
    CUstream stream = mock_stream(1, 20);
    nvtxRangePushA("loop");
    ranktrace_push_id(7);
    for (int i = 0; i < 6; i++) {
        ranktrace_next_iteration();
        mock_launch("step", stream);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    ranktrace_pop_id();
    nvtxRangePop();
    return MPI_Finalize();
}
