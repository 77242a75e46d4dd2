#include "pmpi/counting.h"

#include "pmpi/messages.h"
#include "pmpi/tallies.h"

void follow_exchange(unsigned mode, int64_t request, const void *place, MPI_Comm comm, int source,
                     int tag)
{
    struct envelope envelope = receive_envelope(comm, source, tag);
    posted_remember(mode, request, (struct envelope){0});
    if (!envelope_is_wild(envelope)) {
        if (is_paused(mode) && source != MPI_PROC_NULL)
            pause_count(mode, envelope);
    } else if (!(ISENDRECV_FLAGS & MESSAGE_NO_STATUS)) {
        follow_wildcard(mode, request, place, envelope);
    } else if (is_paused(mode)) {
        pause_lock();
        pause_begin_records_locked();
        tallies_write_doubt(pause_number(mode), envelope);
        pause_unlock(mode);
    }
}
