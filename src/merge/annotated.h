/* Tells a process that annotated its work from one that merely started CUDA or NVTX. One thread. */
#ifndef RANKTRACE_MERGE_ANNOTATED_H
#define RANKTRACE_MERGE_ANNOTATED_H

#include <stdbool.h>

/* Whether the spool holds a range or a mark, or has lost rows that may have been such. True if it
 * cannot be read. */
bool spool_is_annotated(int live_fd, int log_fd, const char *scratch_folder);

#endif
