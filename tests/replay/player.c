/* An MPI program whose CUDA calls are those of a tape. Traced with RANKTRACE_CLOCK=monotonic, each
 * call is stamped with the tape's own time, however slowly this runs. */
#include "mock.h"

#include <mpi.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)

static _Thread_local uint64_t frozen;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int clock_gettime(clockid_t id, struct timespec *time)
{
    if (!frozen || id != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, id, time);
    *time = (struct timespec){(time_t)(frozen / SECOND), (long)(frozen % SECOND)};
    return 0;
}

static void set_clock(uint64_t time)
{
    frozen = time;
}

static uint64_t now(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* As a reduction, so that the calls are made inside an MPI call. */
static void play(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    for (uint64_t end = mock_play(now(), set_clock); now() < end;)
        usleep(10000);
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
