#include "merge/ipc_links.h"

#include "core/message.h"
#include "merge/cuda_pauses.h"
#include "merge/ipc_handles.h"
#include "merge/ipc_owners.h"
#include "merge/ipc_waits.h"
#include "merge/numbering.h"
#include "merge/tree.h"

#include <inttypes.h>

enum state { CLOSED, STILL_HELD, PERHAPS_FREED, FREED, UNKNOWN, STATES };

struct linker {
    const struct link *link;
    struct share *share;
    int64_t ipc_before;
    int32_t get, open, event, freed, states[STATES]; /* texts */
    struct ipc_owners owners;
    struct ipc_waits waits;
    /* CUDA counts the opens of a handle, so those not yet closed form a stack. */
    struct dictionary held;
    struct longs top;   /* a link + 1 */
    struct rows *below; /* the same, for each link */
};

static struct ranks_row rank_row(struct share *share, int32_t rank)
{
    return *(const struct ranks_row *)rows_at(share->tables[TABLE_ranks], rank - share->first_rank);
}

static struct cuda_allocations_row allocation_row(struct share *share, int64_t index)
{
    struct rows *allocations = share->tables[TABLE_cuda_allocations];
    if (index < 0 || index >= allocations->count)
        return (struct cuda_allocations_row){.call = -1, .freed = -1};
    return *(const struct cuda_allocations_row *)rows_at(allocations, index);
}

static struct handle_use use_of(const struct linker *linker, const struct cuda_ipc_row *ipc,
                                int64_t row)
{
    struct share *share = linker->share;
    struct ranks_row rank = rank_row(share, ipc->rank);
    struct cuda_allocations_row allocation = allocation_row(share, ipc->allocation);
    struct call_span call = cuda_call_span(share, ipc->call);
    int64_t handle = (int64_t)((uint64_t)ipc->handle << 1 | (ipc->kind == linker->event));
    bool is_open = ipc->action == linker->open;
    return (struct handle_use){
        .to = handle_home(linker->link, handle),
        .handle = handle,
        .time = is_open ? call.end : call.start,
        .clock_error = rank.clock_error_ns,
        .host = hash_bytes(dictionary_key(&share->strings, rank.host),
                           dictionary_key_size(&share->strings, rank.host)),
        .member = linker->link->member,
        .rank = ipc->rank,
        .is_open = is_open,
        .row = row,
        .bytes = ipc->bytes,
        .allocation = ipc->allocation,
        .event = ipc->event,
        .allocated_at = cuda_call_span(share, allocation.call).start,
        .freed = cuda_call_span(share, allocation.freed),
    };
}

static struct shared_event exported_event(const struct handle_use *get)
{
    return (struct shared_event){get->member, {get->rank, get->event}};
}

/* Importers can record an event for each other even if its exporter is unknown. */
static struct shared_event imported_event(const struct handle_match *match)
{
    if (match->get.rank >= 0 && match->get.event >= 0)
        return exported_event(&match->get);
    uint64_t name = hash_mix(match->open.host, (uint64_t)match->open.handle);
    return (struct shared_event){match->open.to, {-1, (int64_t)name}};
}

/* NULL when memory runs out. */
static int64_t *stack_of(struct linker *linker, const struct cuda_ipc_row *ipc)
{
    int64_t key[] = {ipc->rank, ipc->handle, ipc->allocation, ipc->event};
    int32_t id = dictionary_add(&linker->held, key, sizeof key);
    return id >= 0 && ARRAY_REACH(&linker->top, id) ? &linker->top.at[id] : NULL;
}

/* Unless a close of its own follows, an import ends with its memory. */
static void add_link(struct linker *linker, const struct cuda_ipc_row *ipc)
{
    struct share *share = linker->share;
    int64_t close_call = allocation_row(share, ipc->allocation).freed;
    int64_t opened_at = cuda_call_span(share, ipc->call).end;
    SHARE_ADD(share, cuda_ipc_links, .rank = ipc->rank, .call = ipc->call, .close_call = close_call,
              .kind = ipc->kind, .handle = ipc->handle, .exporter = -1, .export = -1,
              .bytes = ipc->bytes, .allocated_at = -1, .opened_at = opened_at, .freed_at = -1);
    int64_t *top = stack_of(linker, ipc);
    *(int64_t *)rows_append(linker->below) = top ? *top : 0;
    if (top)
        *top = linker->below->count;
}

static void close_link(struct linker *linker, const struct cuda_ipc_row *ipc)
{
    int64_t *top = stack_of(linker, ipc);
    if (!top || !*top)
        return;
    struct cuda_ipc_links_row *row =
        rows_edit(linker->share->tables[TABLE_cuda_ipc_links], *top - 1);
    row->close_call = ipc->call;
    *top = *(const int64_t *)rows_at(linker->below, *top - 1);
}

static void take_row(struct linker *linker, int64_t index, struct rows *uses)
{
    struct share *share = linker->share;
    struct cuda_ipc_row ipc =
        *(const struct cuda_ipc_row *)rows_at(share->tables[TABLE_cuda_ipc], index);
    if (failure())
        return;
    if (ipc.action == linker->get) {
        struct handle_use get = use_of(linker, &ipc, linker->ipc_before + index);
        *(struct handle_use *)rows_append(uses) = get;
        ipc_waits_add(&linker->waits, get.rank, get.event, exported_event(&get));
    } else if (ipc.action == linker->open) {
        *(struct handle_use *)rows_append(uses) =
            use_of(linker, &ipc, share->tables[TABLE_cuda_ipc_links]->count);
        add_link(linker, &ipc);
    } else {
        close_link(linker, &ipc);
    }
}

/* Makes the links as far as the importer knows them, and gives the gets and opens. */
static struct rows *begin_links(struct linker *linker)
{
    struct share *share = linker->share;
    struct rows *ipc = share->tables[TABLE_cuda_ipc];
    const struct longs *starts = &share->rank_starts[TABLE_cuda_ipc];
    struct rows *uses = rows_new(sizeof(struct handle_use), share->scratch_folders);
    linker->below = rows_new(sizeof(int64_t), share->scratch_folders);
    for (size_t rank = 0; rank < starts->count; rank++) {
        share->rank_starts[TABLE_cuda_ipc_links].at[rank] =
            share->tables[TABLE_cuda_ipc_links]->count;
        int64_t end = rank + 1 < starts->count ? starts->at[rank + 1] : ipc->count;
        for (int64_t i = starts->at[rank]; i < end && !failure(); i++)
            take_row(linker, i, uses);
    }
    dictionary_free(&linker->held);
    ARRAY_FREE(&linker->top);
    rows_free(linker->below);
    return uses;
}

/* For each of the member's ranks, the time up to which a close would be in the trace. A damaged
 * spool is a loss of MPI calls, and of everything else. */
static int64_t *find_seen_until(struct share *share)
{
    int64_t *until = allocate((size_t)share->rank_count, sizeof *until);
    for (int i = 0; until && i < share->rank_count; i++)
        until[i] = rank_row(share, share->first_rank + i).recorded_until;
    for (int64_t i = 0; until && has_item(share->tables[TABLE_losses], i); i++) {
        const struct losses_row *loss = rows_at(share->tables[TABLE_losses], i);
        const char *what = dictionary_key(&share->strings, loss->what);
        bool hides_calls = strncmp(what, "cuda/", 5) == 0 || strcmp(what, "mpi/calls") == 0;
        if (hides_calls && loss->start < until[loss->rank - share->first_rank])
            until[loss->rank - share->first_rank] = loss->start;
    }
    return until;
}

/* The import certainly lasted until `held.start`, and is not known to have outlasted `held.end`. */
static enum state judge(const struct handle_match *match, struct call_span held, bool closed)
{
    struct call_span freed = match->get.freed;
    if (match->get.rank < 0 || freed.start < 0 || freed.start >= held.end)
        return closed ? CLOSED : STILL_HELD;
    bool certain = held.start - freed.end > match->get.clock_error + match->open.clock_error;
    return certain ? FREED : PERHAPS_FREED;
}

/* Whether a close may have gone unrecorded. Of memory, the import's own state says so. */
static bool is_out_of_sight(struct linker *linker, const struct handle_use *open)
{
    if (open->allocation >= 0)
        return allocation_row(linker->share, open->allocation).state == linker->states[UNKNOWN];
    struct longs pauses = {0};
    pauses_of_cuda(linker->share, open->rank, &pauses);
    bool paused = pauses.count && pauses.at[pauses.count - 1] >= open->time;
    ARRAY_FREE(&pauses);
    return paused;
}

static enum state end_link(struct linker *linker, const struct handle_match *match,
                           int64_t seen_until)
{
    struct share *share = linker->share;
    const struct handle_use *get = &match->get;
    struct cuda_ipc_links_row *row =
        rows_edit(share->tables[TABLE_cuda_ipc_links], match->open.row);
    struct call_span held = cuda_call_span(share, row->close_call);
    row->closed_at = held.start;
    /* A close that the user has excluded leaves no time, only the state of the import. */
    bool closed = row->close_call >= 0 ||
                  allocation_row(share, match->open.allocation).state == linker->freed;
    if (!closed)
        held = (struct call_span){seen_until, rank_row(share, match->open.rank).recorded_until};
    enum state state =
        !closed && is_out_of_sight(linker, &match->open) ? UNKNOWN : judge(match, held, closed);
    row->state = linker->states[state];
    ipc_waits_add(&linker->waits, match->open.rank, match->open.event, imported_event(match));
    if (get->rank < 0)
        return state;
    row->exporter = get->rank;
    row->export = file_row(get->row);
    row->bytes = get->bytes >= 0 ? get->bytes : row->bytes;
    row->allocated_at = get->allocated_at;
    row->freed_at = get->freed.end;
    if (match->open.allocation >= 0)
        ipc_owners_add(&linker->owners, match->open.allocation, get->rank);
    return state;
}

/* Gives the number of links whose memory was certainly freed first. */
static int64_t end_links(struct linker *linker, struct rows *matches)
{
    int64_t *seen_until = find_seen_until(linker->share);
    int64_t freed = 0;
    for (int64_t i = 0; seen_until && has_item(matches, i); i++) {
        const struct handle_match *match = rows_at(matches, i);
        int rank = match->open.rank - linker->share->first_rank;
        if (!failure())
            freed += end_link(linker, match, seen_until[rank]) == FREED;
    }
    free(seen_until);
    rows_free(matches);
    return freed;
}

static void report(const struct link *link, int64_t own)
{
    int64_t freed;
    tree_scan(link, TREE_SUM, &own, 1, NULL, &freed);
    if (link->member == 0 && freed)
        say("the program freed GPU memory while another rank had it open by CUDA IPC, in %" PRId64
            " case%s; ranktrace summary says which.",
            freed, freed == 1 ? "" : "s");
}

void ipc_links_make(const struct link *link, struct share *share)
{
    enum { IPC, RECORDS, COUNTS };
    int64_t own[COUNTS] = {share->tables[TABLE_cuda_ipc]->count,
                           share->tables[TABLE_cuda_event_records]->count};
    int64_t before[COUNTS];
    int64_t total[COUNTS];
    tree_scan(link, TREE_SUM, own, COUNTS, before, total);
    if (total[IPC] == 0)
        return;

    static const char *const states[STATES] = {
        "closed", "still held", "perhaps freed while imported", "freed while imported", "unknown"};
    struct linker linker = {.link = link, .share = share, .ipc_before = before[IPC]};
    linker.get = share_text(share, "get");
    linker.open = share_text(share, "open");
    linker.event = share_text(share, "event");
    linker.freed = share_text(share, "freed");
    for (enum state state = 0; state < STATES; state++)
        linker.states[state] = share_text(share, states[state]);

    int64_t freed = end_links(&linker, ipc_handles_match(link, begin_links(&linker)));
    ipc_owners_apply(&linker.owners, share);
    ipc_waits_tie(link, &linker.waits, share, before[RECORDS]);
    report(link, freed);
}
