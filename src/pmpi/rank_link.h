/* The link between ranks (merge/link.h), on a private copy of MPI_COMM_WORLD whose errors return.
 * For the thread that is in MPI_Init or MPI_Finalize. */
#ifndef RANKTRACE_PMPI_RANK_LINK_H
#define RANKTRACE_PMPI_RANK_LINK_H

#include "merge/link.h"
#include "pmpi/library.h"

/* NULL if the other ranks do not join in time, as happens when they are not traced. */
const struct link *rank_link_open(int64_t limit_ns);
void rank_link_close(void);

MPI_Comm rank_link_comm(void);

#endif
