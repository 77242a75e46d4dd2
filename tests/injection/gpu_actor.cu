/* Takes the steps that its arguments name, on a real GPU. */
#include "../programs/expect.h"

#include <nvtx3/nvToolsExt.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include <cstdlib>
#include <string>

extern "C" __global__ void counted()
{
}

/* Does not wait for them. */
static void launch(int count)
{
    for (int i = 0; i < count; i++)
        counted<<<1, 1>>>();
    EXPECT(cudaGetLastError() == cudaSuccess);
}

int main(int argc, char **argv)
{
    for (int at = 1; at < argc; at++) {
        std::string step = argv[at];
        int devices = 0;
        if (step == "launch")
            launch(atoi(argv[++at]));
        else if (step == "wait")
            EXPECT(cudaDeviceSynchronize() == cudaSuccess);
        else if (step == "count")
            EXPECT(cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0);
        else if (step == "push")
            nvtxRangePushA(argv[++at]);
        else if (step == "pop")
            nvtxRangePop();
        else if (step == "shell")
            EXPECT(system(argv[++at]) == 0);
#ifdef WITH_MPI
        else if (step == "init")
            MPI_Init(nullptr, nullptr);
        else if (step == "finalize")
            MPI_Finalize();
#endif
        else
            EXPECT(step.empty());
    }
}
