/* Records windows and what is done to them, right after the call has succeeded. Any thread. */
#ifndef RANKTRACE_PMPI_ONE_SIDED_H
#define RANKTRACE_PMPI_ONE_SIDED_H

#include "pmpi/blocks.h"

void record_window(MPI_Comm comm, MPI_Win window);

/* `out` or `in` is NULL if no data goes that way. */
void record_one_sided(MPI_Win window, int target, const struct blocks *out,
                      const struct blocks *in);

/* MPI_ANY_SOURCE stands for all targets. `completes`: at the origin, their operations are done. */
void record_window_sync(MPI_Win window, int target, bool completes);

#endif
