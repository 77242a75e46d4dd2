#include "pmpi/messages.h"

#include "core/notes.h"

/* These two give false if the record was lost. */
static inline bool store_send(MPI_Comm comm, int dest, int tag, int64_t count, MPI_Datatype type)
{
    return dest == MPI_PROC_NULL ||
           put_send(&this_lane,
                    (struct send_record){HANDLE(comm), dest, tag, data_bytes(count, type)});
}

static inline bool store_receive(MPI_Comm comm, int source, int tag, int64_t bytes)
{
    return source == MPI_PROC_NULL ||
           put_receive(&this_lane, (struct receive_record){
                                       HANDLE(comm), source == MPI_ANY_SOURCE ? RECORD_ANY : source,
                                       tag == MPI_ANY_TAG ? RECORD_ANY : tag, bytes});
}

static void record_receive(MPI_Comm comm, int source, int tag, int64_t bytes)
{
    if (!store_receive(comm, source, tag, bytes))
        lane_lose(&this_lane, TABLE_mpi_receives);
}

void record_send(MPI_Comm comm, int dest, int tag, int64_t count, MPI_Datatype type)
{
    if (!store_send(comm, dest, tag, count, type))
        lane_lose(&this_lane, TABLE_mpi_sends);
}

void record_posted_receive(MPI_Comm comm, int source, int tag)
{
    record_receive(comm, source, tag, 0);
}

void record_blind_receive(MPI_Comm comm, int source, int tag)
{
#ifdef OPEN_MPI
    record_receive(comm, source, tag, 0);
#else
    record_receive(comm, source, tag, RECORD_NO_STATUS);
#endif
}

void record_send_pattern(MPI_Comm comm, int dest, int tag, int64_t count, MPI_Datatype type)
{
    store_send(comm, dest, tag, count, type);
}

void record_receive_pattern(MPI_Comm comm, int source, int tag)
{
    store_receive(comm, source, tag, 0);
}

static void record_arrival(MPI_Comm comm, int source, const MPI_Status *status)
{
    if (source != MPI_PROC_NULL)
        record_receive(comm, status->MPI_SOURCE, status->MPI_TAG, status_bytes(status));
}

bool leave_receive(const struct call *call, int result, MPI_Comm comm, int source,
                   const MPI_Status *status)
{
    wrapper_leave(call, result);
    bool taken = result == MPI_SUCCESS || error_class(result) == MPI_ERR_TRUNCATE;
    if (taken)
        record_arrival(comm, source, status);
    return taken;
}

void record_probe(MPI_Comm comm, int source, const MPI_Status *status)
{
    if (source != MPI_PROC_NULL)
        put_probe(&this_lane,
                  (struct probe_record){HANDLE(comm), status->MPI_SOURCE, status->MPI_TAG});
}

void record_match(MPI_Comm comm, int source, const MPI_Message *message, const MPI_Status *status)
{
    put_request(&this_lane, (struct request_record){HANDLE(*message), PLACE(message), USE_MESSAGE});
    record_arrival(comm, source, status);
}

void record_matched_receive(int64_t handle, const MPI_Message *place, const MPI_Request *request)
{
    put_start(&this_lane, (struct start_record){handle, PLACE(place),
                                                request ? USE_MESSAGE_NONBLOCK : USE_MESSAGE,
                                                HANDLE_AT(request), PLACE(request)});
}

void record_partitioned(void)
{
    note("partitioned operations are timed, but have no rows in mpi/sends or mpi/receives");
}
