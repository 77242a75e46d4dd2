/* The end of a recording that CUDA or NVTX began and no MPI_Init took over. For the thread that is
 * in `exit`, once the exit handlers have collected the GPU's work. */
#ifndef RANKTRACE_LIFECYCLE_UNLINKED_H
#define RANKTRACE_LIFECYCLE_UNLINKED_H

#include <stdbool.h>

/* Writes a one-rank trace, if the process did anything. `cuda_started` says that cuInit was called.
 */
void unlinked_finish(bool cuda_started);

#endif
