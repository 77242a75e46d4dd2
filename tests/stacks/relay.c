/* A library to load and unload. Its functions have frames of FRAME_BYTES. */
#include <mpi.h>

#define ZEROED_FRAME                                                                               \
    volatile char frame[FRAME_BYTES];                                                              \
    for (int i = 0; i < FRAME_BYTES; i++)                                                          \
    frame[i] = 0

static __attribute__((noinline)) int RELAY(void)
{
    ZEROED_FRAME;
    MPI_Barrier(MPI_COMM_SELF); /* at: relay */
    return frame[0];
}

int synchronize(void)
{
    return RELAY(); /* at: entry */
}

int call_back(void (*function)(void))
{
    ZEROED_FRAME;
    function();
    return frame[0];
}
