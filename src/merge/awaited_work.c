#include "merge/awaited_work.h"

#include "merge/gpu_work.h"
#include "merge/rows_sort.h"

struct awaited {
    int64_t call, start;
    enum table table; /* TABLE_none once its work is found */
    bool is_graph;
};

static void add(struct conversion *conversion, struct awaited_work *awaited,
                const struct enqueued *by, enum table table, bool is_graph)
{
    struct rows **rows = &awaited->calls.rows;
    if (by->captured || by->failed || by->unwatched)
        return;
    if (!*rows && !(*rows = rows_new(sizeof(struct awaited), conversion->share->scratch_folders)))
        return;
    int64_t count = (*rows)->count;
    if (count == 0 || ((const struct awaited *)rows_at(*rows, count - 1))->call != by->call)
        *(struct awaited *)rows_append(*rows) =
            (struct awaited){by->call, by->start, table, is_graph};
}

void awaited_work_add(struct conversion *conversion, struct awaited_work *awaited,
                      const struct enqueued *by, enum table table)
{
    add(conversion, awaited, by, table, false);
}

void awaited_work_add_launch(struct conversion *conversion, struct awaited_work *awaited,
                             const struct enqueued *by, int64_t kind)
{
    if (kind == LAUNCH_graph ||
        (kind != LAUNCH_host_function && !conversion->spool->header.complete))
        add(conversion, awaited, by, TABLE_gpu_kernels, kind == LAUNCH_graph);
}

void awaited_work_found(struct awaited_work *awaited, int64_t call)
{
    if (awaited->calls.rows && !awaited->sorted)
        rows_sort(awaited->calls.rows, 0, offsetof(struct awaited, call));
    awaited->sorted = true;
    int64_t index = rows_search(&awaited->calls, call);
    if (index >= 0)
        ((struct awaited *)rows_edit(awaited->calls.rows, index))->table = TABLE_none;
}

/* What CUPTI dropped is counted under kernels, whatever it was. */
static int64_t counted_already(const struct conversion *conversion, enum table table)
{
    const struct spool_header *header = &conversion->spool->header;
    int64_t count = 0;
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        bool of_any = cause == LOSS_DROPPED || cause == LOSS_UNKNOWN;
        count += spool_losses(header, of_any ? TABLE_gpu_kernels : table, cause).count;
    }
    return count;
}

/* When its pool on the GPU is used up, CUPTI leaves out whole graph launches and counts nothing.
 * CUPTI 12.8 leaves out batches of copies. */
static void add_loss(struct conversion *conversion, struct rows *rows, enum table table)
{
    struct losses_row loss = {conversion->rank, INT64_MAX, conversion->until, 0, 0, 0};
    bool of_graphs = false;
    for (int64_t i = 0; i < rows->count; i++) {
        const struct awaited *call = rows_at(rows, i);
        if (call->table == table) {
            loss.count++;
            of_graphs |= call->is_graph;
            loss.start = call->start < loss.start ? call->start : loss.start;
        }
    }
    if (loss.count <= (of_graphs ? 0 : counted_already(conversion, table)))
        return;
    loss.count = of_graphs ? -1 : loss.count - counted_already(conversion, table);
    enum loss_cause cause = of_graphs ? LOSS_GRAPHS : LOSS_UNREPORTED;
    share_add_loss(conversion->share, loss, table,
                   conversion->spool->header.complete ? cause : LOSS_CUT_SHORT);
}

void awaited_work_end(struct conversion *conversion, struct awaited_work *awaited)
{
    for (size_t i = 0; awaited->calls.rows && i < COUNT_OF(gpu_work_tables); i++)
        add_loss(conversion, awaited->calls.rows, gpu_work_tables[i]);
    rows_free(awaited->calls.rows);
}
