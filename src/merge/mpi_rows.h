/* Makes the rows of messages, collectives, one-sided operations and I/O from their records.
 * The wrappers only write down handles; what those stood for is worked out here. */
#ifndef RANKTRACE_MERGE_MPI_ROWS_H
#define RANKTRACE_MERGE_MPI_ROWS_H

#include "merge/opened.h"
#include "merge/operations.h"

/* All zeros to begin with. */
struct mpi_rows {
    struct comms comms;
    struct requests requests;
    struct pauses pauses;
    struct opened_things opened;
};

/* False if the record is of another kind. */
bool mpi_rows_take(struct conversion *conversion, struct mpi_rows *mpi,
                   struct lane_position *position, const struct record *record);

/* Sorts and numbers the rows, and frees the state. */
void mpi_rows_end(struct conversion *conversion, struct mpi_rows *mpi);

#endif
