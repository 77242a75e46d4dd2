#include "pmpi/watch.h"

#include <errno.h>
#include <stdlib.h>

MPI_Request *watch_allocate(int count, int statuses)
{
    int saved_errno = errno;
    MPI_Request *room =
        malloc((size_t)count * sizeof(MPI_Request) + (size_t)statuses * sizeof(MPI_Status));
    errno = saved_errno;
    if (!room)
        lane_stop(&this_lane, LOSS_SPOOL_FAILED);
    return room;
}

void watch_free(MPI_Request *room)
{
    int saved_errno = errno;
    free(room);
    errno = saved_errno;
}
