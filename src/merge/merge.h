/* From spools to one trace. MPI_Finalize and `ranktrace recover` both call this. */
#ifndef RANKTRACE_MERGE_MERGE_H
#define RANKTRACE_MERGE_MERGE_H

#include "core/spool_format.h"
#include "merge/link.h"

struct merge_request {
    const struct link *link;
    int ranks;                  /* of the job */
    int first_rank, rank_count; /* this member's */
    /* Gives the descriptors of a rank's spool, which the merge closes; -1 if it left none. */
    void (*open_spool)(void *context, int rank, int *live_fd, int *log_fd);
    void *context;
    const char *output;         /* member 0's counts; from output_resolve */
    const char *scratch_folder; /* for what does not fit in memory; else the output's is used */
    /* The process that defines the clock: one of those without MPI, or else rank 0. With NULL, each
     * rank has only its own measurements. */
    const struct spool_header *clock_reference;
    /* If not NULL, member 0 calls it when the trace is whole. Gives where the trace is then. */
    const char *(*settle_output)(void *context);
};

/* All members enter (tree.h), even with a failure (failure.h) from before. Either all get true,
 * the trace is in place and member 0 has said so, or all get false and the same failure. The spools
 * are left as they are. */
bool merge(const struct merge_request *request);

#endif
