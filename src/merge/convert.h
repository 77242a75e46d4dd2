/* Turns one rank's spool into rows of the share. */
#ifndef RANKTRACE_MERGE_CONVERT_H
#define RANKTRACE_MERGE_CONVERT_H

#include "merge/share.h"

/* Ranks must come in order. A `live_fd` of -1 stands for a rank that left no spool. */
void convert_rank(struct share *share, int rank, int live_fd, int log_fd);

#endif
