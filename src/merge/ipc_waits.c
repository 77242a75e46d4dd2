#include "merge/ipc_waits.h"

#include "merge/cuda_pauses.h"
#include "merge/ipc_handles.h"
#include "merge/numbering.h"
#include "merge/rows_sort.h"

/* A record or a wait. */
struct event_use {
    struct shared_event event;
    int64_t order; /* when its call began, and in the lowest bit whether it is a wait */
    int64_t row;   /* a record's in the file, a wait's in its member's share */
    int32_t member, rank;
};

struct tie {
    int64_t to, wait, record, rank;
};

void ipc_waits_add(struct ipc_waits *waits, int32_t rank, int64_t event, struct shared_event shared)
{
    int64_t key[] = {rank, event};
    int32_t id = event < 0 ? -1 : dictionary_add(&waits->holders, key, sizeof key);
    if (id >= 0 && ARRAY_REACH(&waits->events, id))
        waits->events.at[id] = shared;
}

static const struct shared_event *find(const struct ipc_waits *waits, int32_t rank, int64_t event)
{
    int64_t key[] = {rank, event};
    int32_t id = dictionary_find(&waits->holders, key, sizeof key);
    return (size_t)id < waits->events.count ? &waits->events.at[id] : NULL;
}

static int64_t order_of(struct share *share, int64_t call, bool is_wait)
{
    return (int64_t)((uint64_t)cuda_call_span(share, call).start << 1 | is_wait);
}

/* What was captured into a graph did not run at its call, and is left as its own rank sees it. */
static void list_uses(const struct ipc_waits *waits, struct share *share, int member,
                      int64_t records_before, struct rows *uses)
{
    for (int64_t i = 0; has_item(share->tables[TABLE_cuda_event_records], i); i++) {
        const struct cuda_event_records_row *record =
            rows_at(share->tables[TABLE_cuda_event_records], i);
        const struct shared_event *event = find(waits, record->rank, record->event);
        if (event && !record->captured)
            *(struct event_use *)rows_append(uses) =
                (struct event_use){*event, order_of(share, record->call, false), records_before + i,
                                   member, record->rank};
    }
    for (int64_t i = 0; has_item(share->tables[TABLE_cuda_waits], i); i++) {
        const struct cuda_waits_row *wait = rows_at(share->tables[TABLE_cuda_waits], i);
        const struct shared_event *event = find(waits, wait->rank, wait->event);
        if (event && !wait->captured)
            *(struct event_use *)rows_append(uses) = (struct event_use){
                *event, order_of(share, wait->call, true), i, member, wait->rank};
    }
}

/* A holder may record the event during a pause, so each pause stands for a record without a row. */
static void list_pauses(const struct ipc_waits *waits, struct share *share, int member,
                        struct rows *uses)
{
    struct longs pauses = {0};
    int64_t listed_rank = -1;
    for (size_t id = 0; id < waits->events.count; id++) {
        int64_t rank;
        memcpy(&rank, dictionary_key(&waits->holders, (int32_t)id), sizeof rank);
        if (rank != listed_rank) {
            pauses.count = 0;
            pauses_of_cuda(share, (int32_t)(listed_rank = rank), &pauses);
        }
        for (size_t i = 0; i < pauses.count; i++)
            *(struct event_use *)rows_append(uses) = (struct event_use){
                waits->events.at[id], (int64_t)((uint64_t)pauses.at[i] << 1), -1, member, -1};
    }
    ARRAY_FREE(&pauses);
}

static void play_in_order(struct rows *uses, struct rows *ties)
{
    struct dictionary names = {0};
    struct ARRAY_OF(struct tie) latest = {0};
    rows_sort(uses, 0, offsetof(struct event_use, order));
    for (int64_t i = 0; has_item(uses, i); i++) {
        const struct event_use *use = rows_at(uses, i);
        int32_t id = dictionary_add(&names, use->event.name, sizeof use->event.name);
        if (id < 0 || ((size_t)id >= latest.count &&
                       !ARRAY_PUSH(&latest, (struct tie){.record = -1, .rank = -1})))
            break;
        if (use->order & 1)
            *(struct tie *)rows_append(ties) =
                (struct tie){use->member, use->row, latest.at[id].record, latest.at[id].rank};
        else
            latest.at[id] = (struct tie){.record = use->row, .rank = use->rank};
    }
    dictionary_free(&names);
    ARRAY_FREE(&latest);
}

void ipc_waits_tie(const struct link *link, struct ipc_waits *waits, struct share *share,
                   int64_t records_before)
{
    struct rows *uses = rows_new(sizeof(struct event_use), share->scratch_folders);
    if (uses && waits->events.count) {
        list_uses(waits, share, link->member, records_before, uses);
        list_pauses(waits, share, link->member, uses);
    }
    dictionary_free(&waits->holders);
    ARRAY_FREE(&waits->events);

    uses = route(link, uses);
    struct rows *ties = rows_new(sizeof(struct tie), share->scratch_folders);
    if (ties && has_item(uses, 0))
        play_in_order(uses, ties);
    rows_free(uses);

    ties = route(link, ties);
    if (has_item(ties, 0))
        rows_sort(ties, 0, offsetof(struct tie, wait));
    for (int64_t i = 0; has_item(ties, i); i++) {
        const struct tie *tie = rows_at(ties, i);
        struct cuda_waits_row *wait = rows_edit(share->tables[TABLE_cuda_waits], tie->wait);
        wait->record = file_row(tie->record);
        wait->recorded_by = (int32_t)tie->rank;
    }
    rows_free(ties);
}
