#include "pmpi/posted.h"

struct posted posted_requests[1 << POSTED_BITS];
int64_t always_complete_request;

void posted_start(void)
{
    MPI_Request requests[2];
    MPI_Status status;
    int made = 0;
    while (made < 2 && pmpi.Isend(NULL, 0, pmpi.byte, MPI_PROC_NULL, 0, pmpi.self,
                                  &requests[made]) == MPI_SUCCESS)
        made++;
    if (made == 2 && requests[0] == requests[1])
        always_complete_request = HANDLE(requests[0]);
    while (made-- > 0)
        pmpi.Waitall(1, &requests[made], &status);
}
