#include "pmpi/messages.h"

bool (*is_gpu_memory)(const void *address);

void record_arrival(MPI_Comm comm, int source, const MPI_Status *status, int flags)
{
    if (source != MPI_PROC_NULL)
        record_receive(comm, status->MPI_SOURCE, status->MPI_TAG, status_bytes(status), flags);
}

void record_probe(MPI_Comm comm, int source, const MPI_Status *status)
{
    if (source != MPI_PROC_NULL)
        put_probe(&this_lane,
                  (struct probe_record){HANDLE(comm), status->MPI_SOURCE, status->MPI_TAG});
}

void record_matched_receive(int64_t message, const void *message_place, int64_t request,
                            const void *request_place, int flags)
{
    put_start(&this_lane, (struct start_record){message, PLACE(message_place),
                                                request_place ? USE_MESSAGE_NONBLOCK : USE_MESSAGE,
                                                request, PLACE(request_place), flags});
}
