#include "pmpi/messages.h"

bool (*is_gpu_memory)(const void *address);

void record_send(MPI_Comm comm, int dest, int tag, int64_t count, MPI_Datatype type, int flags)
{
    if (dest == MPI_PROC_NULL)
        return;
    struct send_record record = {HANDLE(comm), dest, tag, data_bytes(count, type), flags};
    if (!put_send(&this_lane, record) && !(flags & MESSAGE_PATTERN))
        lane_lose(&this_lane, TABLE_mpi_sends);
}

void record_receive(MPI_Comm comm, int source, int tag, int64_t bytes, int flags)
{
    if (source == MPI_PROC_NULL)
        return;
    struct receive_record record = {HANDLE(comm), source == MPI_ANY_SOURCE ? RECORD_ANY : source,
                                    tag == MPI_ANY_TAG ? RECORD_ANY : tag, bytes, flags};
    if (!put_receive(&this_lane, record) && !(flags & MESSAGE_PATTERN))
        lane_lose(&this_lane, TABLE_mpi_receives);
}

void record_arrival(MPI_Comm comm, int source, const MPI_Status *status, int flags)
{
    if (source != MPI_PROC_NULL)
        record_receive(comm, status->MPI_SOURCE, status->MPI_TAG, status_bytes(status), flags);
}

bool leave_receive(const struct call *call, int result, MPI_Comm comm, int source,
                   const MPI_Status *status, const void *buffer)
{
    wrapper_leave(call, result);
    bool taken = has_taken_effect(result);
    if (taken && source != MPI_PROC_NULL)
        record_receive(comm, status->MPI_SOURCE, status->MPI_TAG,
                       arrived_bytes(status, result != MPI_SUCCESS), kind_of(buffer));
    return taken;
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
