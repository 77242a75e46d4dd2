#include "pmpi/one_sided.h"

#include "core/lane.h"
#include "pmpi/live_comms.h"

void record_window(MPI_Comm comm, MPI_Win window)
{
    live_comm_copy(HANDLE(window), HANDLE(comm));
    put_opened(&this_lane,
               (struct opened_record){HANDLE(window), TABLE_mpi_windows, HANDLE(comm), 0});
}

void record_one_sided(MPI_Win window, int target, const struct blocks *out, const struct blocks *in)
{
    if (target != MPI_PROC_NULL &&
        !put_one_sided(&this_lane, (struct one_sided_record){HANDLE(window), target,
                                                             out ? block_bytes(out, 0) : 0,
                                                             in ? block_bytes(in, 0) : 0}))
        lane_lose(&this_lane, TABLE_mpi_one_sided);
}

void record_window_sync(MPI_Win window, int target, bool completes)
{
    struct window_sync_record record = {HANDLE(window),
                                        target == MPI_ANY_SOURCE ? RECORD_ANY : target, completes};
    if (target != MPI_PROC_NULL && !put_window_sync(&this_lane, record))
        lane_lose(&this_lane, TABLE_mpi_window_syncs);
}
