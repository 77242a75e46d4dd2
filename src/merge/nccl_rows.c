#include "merge/nccl_rows.h"

bool nccl_rows_take(struct conversion *conversion, struct nccl_rows *rows,
                    struct thread_calls *calls, const struct record *record)
{
    (void)conversion, (void)rows, (void)calls, (void)record;
    return false;
}

void nccl_rows_end(struct conversion *conversion, struct nccl_rows *rows)
{
    (void)conversion, (void)rows;
}

void nccl_rows_agree(const struct link *link, struct share *share, struct numbering *numbering)
{
    (void)link, (void)share, (void)numbering;
}
