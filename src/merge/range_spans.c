#include "merge/range_spans.h"

#include "core/failure.h"
#include "merge/gpu_work.h"
#include "merge/heap.h"
#include "merge/rows_sort.h"

struct span {
    int64_t start, end, count; /* no count, no times */
};

struct launch {
    int64_t call;
    struct span work;
};

/* The open ranges that count the launches of one thread, or of all, in order of their beginning.
 * A launch counts for all of them, but to add it to each would be quadratic, and they need not end
 * in any order. So it is added to the last, and a range's work is the sum from its own place on.
 * `sum` makes that a Fenwick tree, in which places count from 1. */
struct place {
    struct span sum;
    int32_t open; /* its range among the open ones, or -1 once that has ended */
};

struct scope {
    struct ARRAY_OF(struct place) places;
    size_t open_count;
    struct span recent; /* still to be added to the last place */
};

struct open_range {
    int64_t row;
    struct span work; /* from before its scope was last tidied */
    uint32_t scope, place;
};

struct sweep {
    struct rows *ranges;
    int64_t next_range;
    struct ARRAY_OF(struct scope) scopes; /* the whole rank, then each thread */
    struct ARRAY_OF(struct open_range) open;
    struct ids vacant;
    struct heap endings;
};

static void widen(struct span *span, struct span by)
{
    if (by.count == 0)
        return;
    if (span->count == 0 || by.start < span->start)
        span->start = by.start;
    if (span->count == 0 || by.end > span->end)
        span->end = by.end;
    span->count += by.count;
}

static void settle(struct scope *scope)
{
    for (size_t place = scope->places.count; scope->recent.count && place; place &= place - 1)
        widen(&scope->places.at[place - 1].sum, scope->recent);
    scope->recent = (struct span){0};
}

static void add_work_since(const struct scope *scope, size_t place, struct span *work)
{
    for (; place <= scope->places.count; place += place & -place)
        widen(work, scope->places.at[place - 1].sum);
}

/* Gives up the places of the ranges that have ended. A sum reads only from its own place on, so
 * those before may be overwritten. */
static void tidy(struct sweep *sweep, struct scope *scope)
{
    uint32_t kept = 0;
    for (size_t i = 0; i < scope->places.count; i++) {
        int32_t open = scope->places.at[i].open;
        if (open < 0)
            continue;
        add_work_since(scope, i + 1, &sweep->open.at[open].work);
        scope->places.at[kept++] = (struct place){.open = open};
        sweep->open.at[open].place = kept;
    }
    scope->places.count = kept;
    if (kept == 0)
        ARRAY_FREE(&scope->places);
}

static void store(struct sweep *sweep, int64_t index, struct span work)
{
    struct ranges_row *row = rows_edit(sweep->ranges, index);
    row->gpu_start = work.count ? work.start : -1;
    row->gpu_end = work.count ? work.end : -1;
    row->gpu_count = work.count;
}

static void open_range(struct sweep *sweep, int64_t index, struct ranges_row row)
{
    bool handed_over = row.end_thread >= 0 && row.end_thread != row.thread;
    uint32_t number = handed_over ? 0 : (uint32_t)row.thread + 1;
    size_t open =
        sweep->vacant.count ? (size_t)sweep->vacant.at[--sweep->vacant.count] : sweep->open.count;
    if (!ARRAY_REACH(&sweep->scopes, number) || !ARRAY_REACH(&sweep->open, open))
        return;
    struct scope *scope = &sweep->scopes.at[number];
    settle(scope);
    if (!ARRAY_PUSH(&scope->places, (struct place){.open = (int32_t)open}))
        return;
    scope->open_count++;
    sweep->open.at[open] = (struct open_range){index, {0}, number, (uint32_t)scope->places.count};
    heap_push(&sweep->endings, (struct heap_item){row.gpu_end, 0, (uint32_t)open});
}

static void close_range(struct sweep *sweep, uint32_t open)
{
    struct open_range *range = &sweep->open.at[open];
    struct scope *scope = &sweep->scopes.at[range->scope];
    settle(scope);
    add_work_since(scope, range->place, &range->work);
    store(sweep, range->row, range->work);
    scope->places.at[range->place - 1].open = -1;
    if (--scope->open_count <= scope->places.count / 4)
        tidy(sweep, scope);
    (void)ARRAY_PUSH(&sweep->vacant, (int32_t)open);
}

/* Leaves open just the ranges that were open when the call was made. */
static void advance_to(struct sweep *sweep, int64_t call)
{
    while (sweep->endings.count && sweep->endings.at[0].key <= call && !failure()) {
        close_range(sweep, sweep->endings.at[0].stream);
        heap_pop(&sweep->endings);
    }
    for (; sweep->next_range < sweep->ranges->count && !failure(); sweep->next_range++) {
        const struct ranges_row *row = rows_at(sweep->ranges, sweep->next_range);
        if (row->gpu_start > call)
            break;
        if (row->gpu_end <= call)
            store(sweep, sweep->next_range, (struct span){0});
        else
            open_range(sweep, sweep->next_range, *row);
    }
}

static void count_in(struct sweep *sweep, size_t scope, struct span work)
{
    if (scope < sweep->scopes.count)
        widen(&sweep->scopes.at[scope].recent, work);
}

/* The nodes of a graph launch follow each other, though other streams' work comes between. So a few
 * recent launches are summed before they are listed. */
static void list_launches(struct conversion *conversion, enum table table, struct rows *launches)
{
    enum { RECENT = 64 };
    struct launch recent[RECENT] = {0};
    struct rows *work = conversion->share->tables[table];
    int64_t last_call = 0;
    for (int64_t i = first_row(conversion, table); i < work->count && !failure(); i++) {
        const struct gpu_work_row *row = rows_at(work, i);
        if (row->call < 0)
            continue;
        struct launch *launch = &recent[row->call % RECENT];
        if (launch->call != row->call) {
            if (launch->work.count)
                *(struct launch *)rows_append(launches) = *launch;
            *launch = (struct launch){.call = row->call};
        }
        widen(&launch->work, (struct span){row->start, row->end, 1});
        last_call = row->call;
    }
    for (int64_t i = 1; i <= RECENT; i++)
        if (recent[(last_call + i) % RECENT].work.count)
            *(struct launch *)rows_append(launches) = recent[(last_call + i) % RECENT];
}

void range_spans_fill(struct conversion *conversion)
{
    struct share *share = conversion->share;
    struct sweep sweep = {.ranges = share->tables[TABLE_ranges],
                          .next_range = first_row(conversion, TABLE_ranges)};
    if (sweep.next_range == sweep.ranges->count)
        return;
    struct rows *launches = rows_new(sizeof(struct launch), share->scratch_folders);
    if (!launches)
        return;
    for (size_t i = 0; i < COUNT_OF(gpu_work_tables); i++)
        list_launches(conversion, gpu_work_tables[i], launches);
    rows_sort(launches, 0, offsetof(struct launch, call));

    for (int64_t i = 0; i < launches->count && !failure(); i++) {
        struct launch launch = *(const struct launch *)rows_at(launches, i);
        advance_to(&sweep, launch.call);
        const struct cuda_calls_row *call = rows_at(share->tables[TABLE_cuda_calls], launch.call);
        count_in(&sweep, 0, launch.work);
        count_in(&sweep, (size_t)call->thread + 1, launch.work);
    }
    advance_to(&sweep, INT64_MAX);

    rows_free(launches);
    for (size_t i = 0; i < sweep.scopes.count; i++)
        ARRAY_FREE(&sweep.scopes.at[i].places);
    ARRAY_FREE(&sweep.scopes);
    ARRAY_FREE(&sweep.open);
    ARRAY_FREE(&sweep.vacant);
    ARRAY_FREE(&sweep.endings);
}
