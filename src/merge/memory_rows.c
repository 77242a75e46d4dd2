#include "merge/memory_rows.h"

#include "core/failure.h"

#include <search.h>

struct holding {
    uint64_t first, last;
    struct held_memory facts;
    int64_t row; /* of /cuda/allocations, or -1 */
    int64_t since, references;
    int32_t context; /* the row of the context that it ends with, or -1 */
    enum memory_space space;
    size_t index; /* in `holdings` */
};

static const struct given_up nothing = {-1, -1, -1};

static int compare(const void *left, const void *right)
{
    const struct holding *a = left;
    const struct holding *b = right;
    return (a->first > b->last) - (a->last < b->first);
}

static enum memory_space space_of(int64_t kind)
{
    if (kind == MEMORY_physical || kind == MEMORY_retained)
        return SPACE_PHYSICAL;
    return kind == MEMORY_reserved ? SPACE_RESERVATIONS : SPACE_ADDRESSES;
}

/* A handle takes the one address that it has. */
static struct holding range_of(int64_t kind, int64_t address, int64_t bytes)
{
    struct holding range = {(uint64_t)address, (uint64_t)address, .space = space_of(kind)};
    bool is_handle = kind == MEMORY_array || range.space == SPACE_PHYSICAL;
    if (!is_handle && bytes > 0 && range.first + (uint64_t)bytes > range.first)
        range.last += (uint64_t)bytes - 1;
    return range;
}

static struct holding *overlapping(const struct memory_rows *memory, const struct holding *range)
{
    struct holding *const *found = tfind(range, &memory->trees[range->space], compare);
    return found ? *found : NULL;
}

static struct holding *holding_at(const struct memory_rows *memory, int64_t address)
{
    struct holding range = range_of(MEMORY_device, address, 1);
    return overlapping(memory, &range);
}

struct held_memory memory_at(const struct memory_rows *memory, int64_t address)
{
    const struct holding *holding = holding_at(memory, address);
    return holding ? holding->facts : (struct held_memory){-1, -1, -1, 0, -1};
}

void memory_opened(struct memory_rows *memory, int64_t address, int64_t ipc_handle)
{
    struct holding *holding = holding_at(memory, address);
    if (holding)
        holding->facts.ipc_handle = ipc_handle;
}

static void mark_freed(struct share *share, int64_t index, int64_t call)
{
    if (index < 0)
        return;
    int32_t freed = share_text(share, "freed");
    int32_t held = share_text(share, "still held");
    struct cuda_allocations_row *row = rows_edit(share->tables[TABLE_cuda_allocations], index);
    row->freed = call;
    if (row->state == held)
        row->state = freed;
}

static struct given_up give_up(struct share *share, struct memory_rows *memory,
                               struct holding *holding, int64_t call)
{
    struct given_up was = {holding->row, holding->facts.call, holding->facts.bytes};
    mark_freed(share, holding->row, call);
    tdelete(holding, &memory->trees[holding->space], compare);
    struct holding *moved = memory->holdings.at[--memory->holdings.count];
    memory->holdings.at[holding->index] = moved;
    moved->index = holding->index;
    free(holding);
    return was;
}

static void displace(struct share *share, struct memory_rows *memory, struct holding *old,
                     int64_t time)
{
    struct displaced *entry = &memory->displaced[memory->displaced_count++ % DISPLACED_KEPT];
    *entry = (struct displaced){nothing, old->space, old->first, old->since, time};
    entry->what = give_up(share, memory, old, -1);
}

/* The one that was at the range's address at that time, or NULL. */
static struct displaced *displaced_at(struct memory_rows *memory, const struct holding *range,
                                      int64_t time)
{
    for (size_t i = 0; i < DISPLACED_KEPT && i < memory->displaced_count; i++) {
        struct displaced *entry = &memory->displaced[i];
        if (entry->address == range->first && entry->space == range->space &&
            entry->since <= time && time < entry->until)
            return entry;
    }
    return NULL;
}

static void hold(struct share *share, struct memory_rows *memory, struct holding new)
{
    for (struct holding *old; (old = overlapping(memory, &new));)
        displace(share, memory, old, new.since);
    new.index = memory->holdings.count;
    struct holding *holding = allocate(1, sizeof *holding);
    if (!holding || !ARRAY_PUSH(&memory->holdings, holding)) {
        free(holding);
        return;
    }
    *holding = new;
    if (!tsearch(holding, &memory->trees[new.space], compare))
        failure_set("there is no memory left to follow the program's allocations");
}

static const char *state_of(const struct enqueued *by, const struct allocation_record *allocation)
{
    if (by->failed || !allocation->address)
        return by->failed ? "failed" : "empty";
    return by->captured ? "captured" : "still held";
}

/* Pools and virtual memory outlast a context. */
static bool ends_with_context(int64_t kind)
{
    return kind != MEMORY_pool && kind != MEMORY_reserved && kind != MEMORY_physical &&
           kind != MEMORY_mapped;
}

void memory_allocate(struct conversion *conversion, struct memory_rows *memory,
                     const struct enqueued *by, int32_t context,
                     const struct allocation_record *allocation)
{
    static const char *const kinds[] = {MEMORY_KINDS(KIND_WORD)};
    struct share *share = conversion->share;
    int64_t kind = allocation->kind;
    struct holding new = range_of(kind, allocation->address, allocation->bytes);
    struct holding *old = allocation->address ? overlapping(memory, &new) : NULL;
    /* Opening a handle that is open gives the same address, and needs a close of its own. */
    bool again =
        old && old->first == new.first &&
        (kind == MEMORY_retained || (kind == MEMORY_imported && old->facts.ipc_handle >= 0));
    if (again)
        old->references++;
    if (again || kind == MEMORY_retained)
        return;

    new.facts = (struct held_memory){by->call, kind, allocation->bytes,
                                     kind == MEMORY_array ? allocation->element_bytes : 0, -1};
    new.row = by->call < 0 ? -1 : share->tables[TABLE_cuda_allocations]->count;
    new.since = by->end;
    new.references = 1;
    new.context = ends_with_context(kind) ? context : -1;
    if (by->call >= 0)
        SHARE_ADD(
            share, cuda_allocations, ENQUEUED(by),
            allocation->how & CALL_HAS_DEVICE ? device_row(conversion, allocation->device) : -1,
            KIND_TEXT(share, kinds, kind), allocation->address, allocation->bytes,
            allocation->pitch, allocation->flags, -1, share_text(share, state_of(by, allocation)));
    if (allocation->address)
        hold(share, memory, new);
}

static void add_free(struct share *share, const struct enqueued *by, int64_t address,
                     struct given_up what)
{
    if (by->call >= 0)
        SHARE_ADD(share, cuda_frees, ENQUEUED(by), address, what.bytes, what.call);
}

/* One call may unmap several mappings. */
static void unmap(struct share *share, struct memory_rows *memory, const struct enqueued *by,
                  const struct holding *range)
{
    for (struct holding *holding; (holding = overlapping(memory, range));) {
        struct holding before = *range;
        for (struct holding *earlier = holding; earlier && earlier->first > range->first;) {
            before.last = earlier->first - 1;
            if ((earlier = overlapping(memory, &before)))
                holding = earlier;
        }
        int64_t address = (int64_t)holding->first;
        add_free(share, by, address, give_up(share, memory, holding, by->call));
    }
}

void memory_free(struct conversion *conversion, struct memory_rows *memory,
                 const struct enqueued *by, const struct free_record *record)
{
    struct share *share = conversion->share;
    struct holding range = range_of(record->kind, record->address, record->bytes);
    struct holding *holding = by->failed ? NULL : overlapping(memory, &range);
    struct given_up what = nothing;
    struct displaced *displaced = by->failed ? NULL : displaced_at(memory, &range, by->start);
    if (displaced) {
        what = displaced->what;
        displaced->until = displaced->since;
        mark_freed(share, what.row, by->call);
    } else if (holding && holding->first == range.first && by->start < holding->since) {
        what = nothing; /* of an allocation that was not recorded */
    } else if (holding && record->kind == MEMORY_mapped) {
        unmap(share, memory, by, &range);
        return;
    } else if (holding && holding->first == range.first) {
        what.bytes = 0;
        if (--holding->references == 0)
            what = give_up(share, memory, holding, by->call);
    } else if (by->failed || !record->address || record->bytes) {
        what.bytes = by->failed ? 0 : record->bytes;
    }
    add_free(share, by, record->address, what);
}

void memory_lose_context(struct conversion *conversion, struct memory_rows *memory, int32_t context,
                         int64_t call)
{
    for (size_t i = memory->holdings.count; context >= 0 && i-- > 0;) {
        struct holding *holding = memory->holdings.at[i];
        if (holding->context == context)
            give_up(conversion->share, memory, holding, call);
    }
}

void memory_lose_track(struct conversion *conversion, struct memory_rows *memory)
{
    struct share *share = conversion->share;
    int32_t held = share_text(share, "still held");
    int32_t unknown = share_text(share, "unknown");
    while (memory->holdings.count) {
        struct holding *holding = memory->holdings.at[memory->holdings.count - 1];
        if (holding->row >= 0) {
            struct cuda_allocations_row *row =
                rows_edit(share->tables[TABLE_cuda_allocations], holding->row);
            row->state = row->state == held ? unknown : row->state;
        }
        give_up(share, memory, holding, -1);
    }
}

void memory_rows_end(struct memory_rows *memory)
{
    for (enum memory_space space = 0; space < MEMORY_SPACES; space++)
        tdestroy(memory->trees[space], free);
    ARRAY_FREE(&memory->holdings);
}
