/* Notices the calls that must have made the GPU work, and for which CUPTI reported none. Kernels
 * outside graphs are counted when the recording ends, so here only if it never did. */
#ifndef RANKTRACE_MERGE_AWAITED_WORK_H
#define RANKTRACE_MERGE_AWAITED_WORK_H

#include "merge/enqueued.h"
#include "merge/rows_search.h"

/* All zeros to begin with. */
struct awaited_work {
    struct rows_search calls;
    bool sorted;
};

/* `table` is where the work should appear. */
void awaited_work_add(struct conversion *conversion, struct awaited_work *awaited,
                      const struct enqueued *by, enum table table);
void awaited_work_add_launch(struct conversion *conversion, struct awaited_work *awaited,
                             const struct enqueued *by, int64_t kind);

/* Once all are added. Work of any kind will do: CUDA may fill or copy with a kernel. */
void awaited_work_found(struct awaited_work *awaited, int64_t call);

/* Adds the losses, and frees the state. */
void awaited_work_end(struct conversion *conversion, struct awaited_work *awaited);

#endif
