#include "generated_job.h"

#include "merge/ipc_links.h"
#include "merge/numbering.h"
#include "merge/tree.h"

static const char *const folders[] = {"/tmp", NULL};
static const char *const states[] = {[CLOSED] = "closed",
                                     [HELD] = "still held",
                                     [FREED] = "freed while imported",
                                     [PERHAPS] = "perhaps freed while imported"};

/* What a job's script adds rows to. */
static _Thread_local struct {
    struct share *share;
    int32_t rank;
} now;

static int64_t last_row(enum table table)
{
    return now.share->tables[table]->count - 1;
}

static int32_t text(const char *string)
{
    return share_text(now.share, string);
}

int64_t call_at(int64_t time)
{
    SHARE_ADD(now.share, cuda_calls, .rank = now.rank, .start = time, .end = time + LENGTH);
    return last_row(TABLE_cuda_calls);
}

void on_host(const char *name)
{
    int32_t host = text(name);
    ((struct ranks_row *)rows_edit(now.share->tables[TABLE_ranks], last_row(TABLE_ranks)))->host =
        host;
}

static int64_t allocation_by(int64_t call)
{
    SHARE_ADD(now.share, cuda_allocations, .rank = now.rank, .call = call, .freed = -1);
    return last_row(TABLE_cuda_allocations);
}

int64_t allocate_at(int64_t time)
{
    return allocation_by(call_at(time));
}

int64_t free_at(int64_t time, int64_t allocation)
{
    int64_t call = time == NEVER ? -1 : call_at(time);
    struct cuda_allocations_row *row =
        rows_edit(now.share->tables[TABLE_cuda_allocations], allocation);
    row->freed = call;
    row->state = text("freed");
    return call;
}

void ipc(int64_t call, const char *action, int64_t handle, int64_t bytes, int64_t allocation,
         int64_t event)
{
    SHARE_ADD(now.share, cuda_ipc, now.rank, call, handle, bytes,
              text(event < 0 ? "memory" : "event"), text(action), allocation, event);
}

int64_t export_at(int64_t time, int64_t handle, int64_t bytes)
{
    int64_t allocation = allocate_at(time - 2 * (int64_t)LENGTH);
    ipc(call_at(time), "get", handle, bytes, allocation, -1);
    return allocation;
}

int64_t open_at(int64_t time, int64_t handle)
{
    int64_t call = call_at(time);
    ipc(call, "open", handle, -1, allocation_by(call), -1);
    return last_row(TABLE_cuda_allocations);
}

void close_at(int64_t time, int64_t handle, int64_t import)
{
    ipc(free_at(time, import), "close", handle, -1, import, -1);
}

void event_at(int64_t time, const char *action, int64_t handle, int64_t event)
{
    ipc(call_at(time), action, handle, 0, -1, event);
}

int64_t record_at(int64_t time, int64_t event, bool captured)
{
    SHARE_ADD(now.share, cuda_event_records, now.rank, call_at(time), -1, captured, event);
    return last_row(TABLE_cuda_event_records);
}

void wait_at(int64_t time, int64_t event, int64_t own_record)
{
    SHARE_ADD(now.share, cuda_waits, .rank = now.rank, .call = call_at(time), .event = event,
              .record = own_record, .recorded_by = own_record < 0 ? -1 : now.rank);
}

void lose_calls_from(int64_t time)
{
    share_add_loss(now.share, (struct losses_row){now.rank, time, UNTIL, .count = 1},
                   TABLE_cuda_calls, LOSS_DAMAGED);
}

void ask_copy(int64_t call, int64_t bytes, int64_t source, int64_t destination)
{
    SHARE_ADD(now.share, cuda_copies, .rank = now.rank, .call = call, .bytes = bytes,
              .source_allocation = source, .destination_allocation = destination,
              .source_owner = -1, .destination_owner = -1);
}

void run_copy(int64_t call, int64_t origin, int64_t bytes)
{
    SHARE_ADD(now.share, gpu_copies, .rank = now.rank, .call = call, .origin = origin,
              .bytes = bytes, .source_owner = -1, .destination_owner = -1);
}

static void fill(struct share *share, void (*script)(int rank))
{
    share_open(share);
    for (int rank = share->first_rank; rank < share->first_rank + share->rank_count; rank++) {
        now.share = share;
        now.rank = rank;
        for (enum table table = 0; table < TABLE_COUNT; table++)
            (void)ARRAY_PUSH(&share->rank_starts[table], share->tables[table]->count);
        SHARE_ADD(share, ranks, .rank = rank, .recorded_until = UNTIL, .clock_error_ns = ERROR);
        script(rank);
    }
    now.share = NULL;
}

static void store(struct share *share, const struct numbering *numbering, enum table table,
                  void *all)
{
    uint8_t *own = (uint8_t *)all + numbering->before[table] * table_layout(table)->row_size;
    if (numbering->total[table] > MAX_ROWS)
        abort();
    rows_read(share->tables[table], 0, share->tables[table]->count, own);
    numbering_apply(numbering, table, own, (size_t)share->tables[table]->count);
}

static void store_links(struct share *share, const struct numbering *numbering, struct trace *trace)
{
    int64_t before = numbering->before[TABLE_cuda_ipc_links];
    store(share, numbering, TABLE_cuda_ipc_links, trace->links);
    for (int64_t i = 0; i < share->tables[TABLE_cuda_ipc_links]->count; i++) {
        const struct cuda_ipc_links_row *row = rows_at(share->tables[TABLE_cuda_ipc_links], i);
        trace->links[before + i].state = -1;
        for (int32_t state = 0; state < (int32_t)COUNT_OF(states); state++)
            if (row->state == share_text(share, states[state]))
                trace->links[before + i].state = state;
    }
    for (int i = 0; i < share->rank_count; i++)
        trace->first_links[share->first_rank + i] =
            before + share->rank_starts[TABLE_cuda_ipc_links].at[i];
}

static void merge_share(const struct link *link, void *context)
{
    struct trace *trace = context;
    struct share share = {.ranks = trace->ranks,
                          .first_rank = link->member,
                          .rank_count = trace->ranks / link->members,
                          .scratch_folders = folders};
    fill(&share, trace->script);
    ipc_links_make(link, &share);

    struct numbering numbering = {0};
    int64_t counts[TABLE_COUNT];
    for (enum table table = 0; table < TABLE_COUNT; table++)
        counts[table] = share.tables[table]->count;
    tree_scan(link, TREE_SUM, counts, TABLE_COUNT, numbering.before, numbering.total);
    if (tree_agree(link)) {
        store_links(&share, &numbering, trace);
        store(&share, &numbering, TABLE_cuda_calls, trace->calls);
        store(&share, &numbering, TABLE_cuda_ipc, trace->ipc);
        store(&share, &numbering, TABLE_cuda_copies, trace->asked);
        store(&share, &numbering, TABLE_gpu_copies, trace->copies);
        store(&share, &numbering, TABLE_cuda_event_records, trace->records);
        store(&share, &numbering, TABLE_cuda_waits, trace->waits);
    }
    if (link->member == 0)
        memcpy(trace->counts, numbering.total, sizeof trace->counts);
    share_free(&share);
}

void merge_by(struct members *members, int ranks, void (*script)(int rank), struct trace *trace)
{
    memset(trace, 0, sizeof *trace);
    trace->ranks = ranks;
    trace->script = script;
    members->work = merge_share;
    members->context = trace;
    members_run(members);
}
