// Leaves the GPU idle twice, while the host computes and while it sleeps. A kernel's grid_x is its
// number. Then the host waits for a long kernel.
#include "burn.h"

#include <mpi.h>
#include <unistd.h>

static __global__ void step(long long cycles)
{
    for (long long began = clock64(); clock64() - began < cycles;)
        continue;
}

// The results keep the calls from becoming jumps.
extern "C" __attribute__((noinline)) int prepare_batch()
{
    burn(300);
    return getpid() > 0;
}

extern "C" __attribute__((noinline)) int wait_for_input()
{
    return usleep(300000) == 0;
}

static bool run(int number, long long cycles)
{
    step<<<number, 1>>>(cycles);
    return cudaDeviceSynchronize() == cudaSuccess;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    bool good = cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync) == cudaSuccess && run(1, 0) &&
                run(2, 0) && prepare_batch() && run(3, 0) && wait_for_input() && run(4, 0) &&
                run(5, 500000000);
    MPI_Finalize();
    return !good;
}
