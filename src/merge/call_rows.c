#include "merge/call_rows.h"

static const struct call_row no_call = {.table = TABLE_none, .row = -1};

/* One struct serves both tables of calls. */
static_assert(offsetof(struct cuda_calls_row, result) == offsetof(struct mpi_calls_row, result) &&
                  offsetof(struct cuda_calls_row, end) == offsetof(struct mpi_calls_row, end),
              "mpi/calls and cuda/calls begin alike");

void call_rows_begin(struct thread_calls *calls, int64_t now)
{
    *calls = (struct thread_calls){
        .position = {now, no_call, no_call, -1}, .thread = -1, .known = -1, .run = -1};
}

/* A `thread` record has no time and is taken early, so the thread is looked up at its first use. */
struct known_thread *call_rows_known(struct conversion *conversion, struct thread_calls *calls)
{
    struct known_threads *threads = &conversion->known_threads;
    if (calls->known < 0) {
        calls->known = known_thread_of_lane(threads, calls->tid);
        known_thread(threads, calls->known)->os_name = share_text(conversion->share, calls->name);
    }
    return known_thread(threads, calls->known);
}

int32_t call_rows_thread(struct conversion *conversion, struct thread_calls *calls)
{
    if (calls->thread >= 0)
        return calls->thread;
    struct known_thread *thread = call_rows_known(conversion, calls);
    if (thread->number < 0) {
        thread->number = conversion->threads++;
        thread->row = conversion->share->tables[TABLE_threads]->count;
        SHARE_ADD(conversion->share, threads, conversion->rank, thread->number, thread->tid, 0);
    }
    calls->thread = thread->number;
    return calls->thread;
}

static int64_t enclosing_mpi_call(const struct thread_calls *calls)
{
    const struct call_row *inside = &calls->position.inside;
    return inside->table == TABLE_mpi_calls ? inside->row : -1;
}

static inline int64_t add_call(struct conversion *conversion, struct thread_calls *calls,
                               const struct site *site)
{
    struct share *share = conversion->share;
    int64_t now = calls->position.now;
    if (calls->thread < 0)
        call_rows_thread(conversion, calls);
    const struct known_thread *thread = known_thread(&conversion->known_threads, calls->known);
    struct rows *rows = share->tables[site->table];
#define CALL                                                                                       \
    .rank = conversion->rank, .thread = calls->thread, .start = now, .name = site->name,           \
    .stack = site->stack
    if (site->table == TABLE_mpi_calls)
        SHARE_ADD(share, mpi_calls, CALL, .count = 1);
    else
        SHARE_ADD(share, cuda_calls, CALL, .mpi_call = enclosing_mpi_call(calls),
                  .range = thread->range, .external_id = thread->external_id);
#undef CALL
    return rows->count - 1;
}

static struct cuda_calls_row *edit_call(struct conversion *conversion, struct call_row call)
{
    return rows_edit(conversion->share->tables[call.table], call.row);
}

static struct call_row pop_call(struct thread_calls *calls)
{
    struct call_row call = calls->position.inside;
    calls->depth -= calls->depth > 0;
    calls->position.inside = calls->depth ? calls->outer.at[--calls->outer.count] : no_call;
    return call;
}

static void abandon(struct thread_calls *calls, uint64_t count)
{
    for (; count > 0 && calls->depth; count--) {
        struct call_row call = pop_call(calls);
        if (call.row >= 0 && !ARRAY_PUSH(&calls->unfinished, call))
            return;
    }
}

static void end_run(struct conversion *conversion, struct thread_calls *calls)
{
    for (size_t i = 0; calls->run_parts.count > 1 && i < calls->run_parts.count; i++)
        memcpy(rows_append(conversion->share->tables[TABLE_mpi_polls]), &calls->run_parts.at[i],
               sizeof *calls->run_parts.at);
    calls->run_parts.count = 0;
    calls->run = -1;
}

void call_rows_enter(struct conversion *conversion, struct thread_calls *calls, int64_t site_id)
{
    if (calls->run >= 0)
        end_run(conversion, calls);
    struct lane_position *position = &calls->position;
    const struct site *site = defined_site(&conversion->definitions, site_id);
    if (calls->depth && !ARRAY_PUSH(&calls->outer, position->inside))
        return;
    calls->depth++;
    if (site) {
        position->inside = (struct call_row){site->table, site->success,
                                             add_call(conversion, calls, site), position->now};
    } else {
        conversion_damaged(conversion, position->now);
        position->inside = no_call;
    }
}

void call_rows_leave(struct conversion *conversion, struct thread_calls *calls, int64_t result)
{
    struct call_row call = pop_call(calls);
    calls->position.after = call;
    calls->position.request = -1;
    if (call.row < 0)
        return;
    int32_t text = result ? defined_string(&conversion->definitions, result) : call.success;
    struct cuda_calls_row *row = edit_call(conversion, call);
    row->end = calls->position.now;
    row->finished = 1;
    row->result = text;
}

/* A site has several tallies if its run spans blocks. */
static void add_run_part(struct thread_calls *calls, struct mpi_polls_row part)
{
    for (size_t i = 0; i < calls->run_parts.count; i++) {
        struct mpi_polls_row *known = &calls->run_parts.at[i];
        if (known->name == part.name && known->stack == part.stack) {
            known->count += part.count;
            known->inside_ns += part.inside_ns;
            return;
        }
    }
    (void)ARRAY_PUSH(&calls->run_parts, part);
}

static void add_polls(struct conversion *conversion, struct thread_calls *calls,
                      const struct record *record)
{
    struct poll_tally tally = {0};
    if (record->polls.size == sizeof tally)
        memcpy(&tally, record->tail, sizeof tally);
    const struct site *site = defined_site(&conversion->definitions, tally.site);
    int64_t now = calls->position.now;
    if (!site || site->table != TABLE_mpi_calls || tally.count < 1 || tally.count >> 48 ||
        tally.inside < 0) {
        conversion_damaged(conversion, now);
        return;
    }
    bool begins = !record->polls.continues || calls->run < 0;
    if (begins) {
        end_run(conversion, calls);
        calls->run = add_call(conversion, calls, site);
    }
    struct mpi_calls_row *row = rows_edit(conversion->share->tables[TABLE_mpi_calls], calls->run);
    if (begins) {
        row->end = now;
        row->count = 0;
        row->finished = 1;
        row->result = site->success;
    }

    int64_t end = clock_map_time(&conversion->clock, tally.end);
    if (end > row->end) {
        row->between += end - row->end;
        row->end = end;
    }
    /* Later parts of the run lie in what is still counted as between. Rounding may not overdraw it.
     */
    double inside = (double)tally.inside * conversion->clock.rate;
    bool alone = row->count + tally.count == 1;
    int64_t inside_ns =
        !alone && inside >= 0 && inside < (double)row->between ? (int64_t)inside : row->between;
    row->between -= inside_ns;
    row->count += tally.count;
    if (row->end > conversion->until)
        conversion->until = row->end;
    add_run_part(calls, (struct mpi_polls_row){conversion->rank, calls->run, site->name,
                                               site->stack, tally.count, inside_ns});
}

void call_rows_interrupt(struct conversion *conversion, struct thread_calls *calls)
{
    end_run(conversion, calls);
    abandon(calls, UINT64_MAX);
    calls->position.after = no_call;
    calls->position.request = -1;
    calls->long_name.count = 0;
    calls->attributes = (struct attributes_record){0};
}

static void set_name(struct thread_calls *calls, const uint8_t *name, int64_t size)
{
    memset(calls->name, 0, sizeof calls->name);
    if ((size_t)size < sizeof calls->name)
        memcpy(calls->name, name, (size_t)size);
}

static void change_thread(struct conversion *conversion, struct thread_calls *calls,
                          const struct record *record)
{
    call_rows_interrupt(conversion, calls);
    calls->thread = calls->known = -1;
    calls->tid = (int32_t)record->thread.tid;
    set_name(calls, record->tail, record->thread.size);
}

static void rename_thread(struct conversion *conversion, struct thread_calls *calls,
                          const struct record *record)
{
    set_name(calls, record->tail, record->os_name.size);
    if (calls->known >= 0)
        call_rows_known(conversion, calls)->os_name = share_text(conversion->share, calls->name);
}

static void act_as_thread(struct conversion *conversion, struct thread_calls *calls, int32_t tid)
{
    calls->tid = tid;
    calls->known = known_thread_by_id(&conversion->known_threads, tid);
    calls->thread = known_thread(&conversion->known_threads, calls->known)->number;
}

bool call_rows_take(struct conversion *conversion, struct thread_calls *calls,
                    const struct record *record)
{
    switch (record->kind) {
    case KIND_polls:
        add_polls(conversion, calls, record);
        return true;
    case KIND_abandon:
        abandon(calls, (uint64_t)record->abandon.count);
        return true;
    case KIND_thread:
        change_thread(conversion, calls, record);
        return true;
    case KIND_os_name:
        rename_thread(conversion, calls, record);
        return true;
    case KIND_as_thread:
        act_as_thread(conversion, calls, (int32_t)record->as_thread.tid);
        return true;
    default:
        return record->kind == KIND_time;
    }
}

void call_rows_end(struct conversion *conversion, struct thread_calls *calls)
{
    call_rows_interrupt(conversion, calls);
    for (size_t i = 0; i < calls->unfinished.count; i++)
        edit_call(conversion, calls->unfinished.at[i])->end = conversion->until;
    ARRAY_FREE(&calls->long_name);
    ARRAY_FREE(&calls->outer);
    ARRAY_FREE(&calls->unfinished);
    ARRAY_FREE(&calls->run_parts);
}
