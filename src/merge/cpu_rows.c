#include "merge/cpu_rows.h"

#include "core/failure.h"
#include "merge/rows_sort.h"

/* Less time off the CPU than this part of an interval is the noise of two clocks. */
enum { NOISE_PARTS = 50 };

struct draft {
    int64_t start, end, middle;
    int64_t thread; /* its position in known_threads.h until it has a number */
    int32_t stack;
    enum cpu_state state;
};

static int64_t time_of(struct conversion *conversion, int64_t counter, int64_t earliest)
{
    int64_t time = greatest(clock_map_time(&conversion->clock, counter), earliest);
    conversion->until = greatest(conversion->until, time);
    return time;
}

/* NULL after a failure. */
static int32_t *current_of(struct cpu_rows *rows, int64_t tid)
{
    int32_t key = dictionary_add(&rows->tids, &tid, sizeof tid);
    return key >= 0 && ARRAY_REACH(&rows->current, key) ? &rows->current.at[key] : NULL;
}

static void name_thread(struct conversion *conversion, int32_t known, int64_t name)
{
    struct known_thread *thread = known_thread(&conversion->known_threads, known);
    if (!thread->has_lane && name)
        thread->os_name = defined_string(&conversion->definitions, name);
}

static void begin(struct conversion *conversion, struct cpu_rows *rows,
                  const struct cpu_begin_record *record)
{
    int32_t *current = current_of(rows, record->tid);
    if (!rows->drafts)
        rows->drafts = rows_new(sizeof(struct draft), conversion->share->scratch_folders);
    if (!current || !rows->drafts)
        return;
    const struct cpu_span *before = *current ? &rows->spans.at[*current - 1] : NULL;
    struct cpu_span span = {.settings = *record, .last_row = -1};
    span.known = before ? before->known
                        : known_thread_by_id(&conversion->known_threads, (int32_t)record->tid);
    span.start = before ? before->covered : time_of(conversion, record->since, conversion->from);
    span.covered = span.start;
    name_thread(conversion, span.known, record->name);
    if (span.known >= 0 && ARRAY_PUSH(&rows->spans, span))
        *current = (int32_t)rows->spans.count;
}

/* Waits with one stack are joined. Unsampled time is not, since it may lie in different calls. */
static void cover(struct cpu_rows *rows, struct cpu_span *span, int64_t ns, enum cpu_state state,
                  int32_t stack, bool continues)
{
    if (ns == 0 && state != CPU_SAMPLED)
        return;
    int64_t start = span->covered;
    span->covered += ns;
    struct draft *last =
        continues && span->last_row >= 0 ? rows_edit(rows->drafts, span->last_row) : NULL;
    if (last && last->state == state && last->stack == stack) {
        last->end = span->covered;
        last->middle = last->start + (last->end - last->start) / 2;
        return;
    }
    span->last_row = rows->drafts->count;
    *(struct draft *)rows_append(rows->drafts) =
        (struct draft){start, span->covered, start + ns / 2, span->known, stack, state};
}

static void add_mark(struct conversion *conversion, struct cpu_rows *rows, struct cpu_span *span,
                     const struct cpu_mark_record *mark)
{
    int32_t stack = defined_stack(&conversion->definitions, mark->frame);
    int64_t passed = time_of(conversion, mark->time, span->covered) - span->covered;
    int64_t ran = within(span->owed_ns + mark->cpu, 0, passed);
    span->cpu_ns += mark->cpu;
    if (mark->state == CPU_BLOCKED) {
        cover(rows, span, passed - ran, CPU_BLOCKED, stack, mark->cpu == 0);
        span->owed_ns = ran;
        span->waiting = true;
        span->wait_stack = stack;
        return;
    }
    if (span->waiting)
        cover(rows, span, passed - ran, CPU_BLOCKED, span->wait_stack, true);
    else if (passed - ran > span->settings.interval / NOISE_PARTS)
        cover(rows, span, passed - ran, CPU_OFF, -1, false);
    else
        ran = passed;
    span->owed_ns = 0;
    span->waiting = false;

    int64_t sampled = 0;
    if (mark->state == CPU_SAMPLED)
        sampled = ran > span->settings.longest ? within(span->settings.interval, 0, ran) : ran;
    cover(rows, span, ran - sampled, CPU_UNSAMPLED, -1, false);
    if (mark->state == CPU_SAMPLED) {
        cover(rows, span, sampled, CPU_SAMPLED, stack, false);
        span->samples++;
    }
}

bool cpu_rows_take(struct conversion *conversion, struct cpu_rows *rows,
                   const struct record *record)
{
    if (record->kind == KIND_cpu_begin && (uint64_t)record->cpu_begin.method < CPU_METHODS) {
        begin(conversion, rows, &record->cpu_begin);
        return true;
    }
    bool is_mark = record->kind == KIND_cpu_mark &&
                   (uint64_t)record->cpu_mark.state <= CPU_BLOCKED &&
                   (uint64_t)record->cpu_mark.cpu >> 48 == 0;
    if (!is_mark && record->kind != KIND_cpu_end)
        return false;
    int32_t *current = current_of(rows, is_mark ? record->cpu_mark.tid : record->cpu_end.tid);
    if (!current || !*current)
        return false;
    struct cpu_span *span = &rows->spans.at[*current - 1];
    if (is_mark) {
        add_mark(conversion, rows, span, &record->cpu_mark);
        return true;
    }
    name_thread(conversion, span->known, record->cpu_end.name);
    known_thread(&conversion->known_threads, span->known)->ended |= record->cpu_end.exited != 0;
    *current = 0;
    return true;
}

static int32_t number_of(struct conversion *conversion, int32_t known)
{
    struct thread_calls calls = {.thread = -1, .known = known};
    return call_rows_thread(conversion, &calls);
}

static int by_start_and_thread(const void *a, const void *b)
{
    const struct cpu_sampling_row *x = a;
    const struct cpu_sampling_row *y = b;
    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;
    return x->thread - y->thread;
}

static void add_sampling_rows(struct conversion *conversion, const struct cpu_rows *rows)
{
    static const char *const methods[] = {[CPU_BY_NOTHING] = "none",
                                          [CPU_BY_PERF] = "perf",
                                          [CPU_BY_TIMER] = "timer",
                                          [CPU_BY_PERF_LEAF] = "perf_leaf"};
    struct cpu_sampling_row *made = allocate(rows->spans.count, sizeof *made);
    if (!made)
        return;
    for (size_t i = 0; i < rows->spans.count; i++) {
        const struct cpu_span *span = &rows->spans.at[i];
        made[i] = (struct cpu_sampling_row){
            .rank = conversion->rank,
            .thread = number_of(conversion, span->known),
            .start = span->start,
            .end = span->covered,
            .method = share_text(conversion->share, methods[span->settings.method]),
            .rate_asked = (float)span->settings.rate,
            .rate_reached =
                span->cpu_ns ? (float)((double)span->samples * 1e9 / (double)span->cpu_ns) : 0,
            .samples = span->samples,
            .cpu_ns = span->cpu_ns};
    }
    qsort(made, rows->spans.count, sizeof *made, by_start_and_thread);
    for (size_t i = 0; i < rows->spans.count; i++)
        memcpy(rows_append(conversion->share->tables[TABLE_cpu_sampling]), &made[i], sizeof *made);
    free(made);
}

/* A run of polls that was mostly spent outside of MPI says nothing about where a thread was. */
static bool holds_its_thread(enum table table, const void *row)
{
    const struct mpi_calls_row *call = row;
    return table != TABLE_mpi_calls || call->between <= (call->end - call->start) / 2;
}

/* The drafts are in order of their middles. Each thread's call that reaches furthest among those
 * that began before a middle is the outermost that may contain it. */
static void lend_stacks(struct conversion *conversion, struct rows *drafts, enum table table)
{
    struct rows *calls = conversion->share->tables[table];
    struct cuda_calls_row *furthest = allocate((size_t)conversion->threads, sizeof *furthest);
    int64_t next = first_row(conversion, table);
    for (int64_t i = 0; furthest && i < drafts->count && !failure(); i++) {
        struct draft draft = *(const struct draft *)rows_at(drafts, i);
        for (; next < calls->count; next++) {
            const struct cuda_calls_row *call = rows_at(calls, next);
            if (call->start > draft.middle || failure())
                break;
            if (call->end > furthest[call->thread].end && holds_its_thread(table, call))
                memcpy(&furthest[call->thread], call, offsetof(struct cuda_calls_row, result));
        }
        if (draft.state == CPU_SAMPLED || failure())
            continue;
        const struct cuda_calls_row *call = &furthest[draft.thread];
        int64_t shared =
            within(call->end, draft.start, draft.end) - within(call->start, draft.start, draft.end);
        if (call->stack >= 0 && shared > (draft.end - draft.start) / 2)
            ((struct draft *)rows_edit(drafts, i))->stack = call->stack;
    }
    free(furthest);
}

static void add_sample_rows(struct conversion *conversion, struct rows *drafts)
{
    static const char *const names[] = {[CPU_SAMPLED] = "sampled",
                                        [CPU_UNSAMPLED] = "unsampled",
                                        [CPU_BLOCKED] = "blocked",
                                        [CPU_OFF] = "off"};
    int32_t states[CPU_STATES];
    for (int i = 0; i < CPU_STATES; i++)
        states[i] = share_text(conversion->share, names[i]);
    for (int64_t i = 0; i < drafts->count && !failure(); i++) {
        struct draft *draft = rows_edit(drafts, i);
        if (!failure())
            draft->thread = number_of(conversion, (int32_t)draft->thread);
    }
    rows_sort(drafts, 0, offsetof(struct draft, middle));
    lend_stacks(conversion, drafts, TABLE_mpi_calls);
    lend_stacks(conversion, drafts, TABLE_cuda_calls);
    rows_sort(drafts, 0, offsetof(struct draft, thread));
    rows_sort(drafts, 0, offsetof(struct draft, start));
    for (int64_t i = 0; i < drafts->count; i++) {
        const struct draft *draft = rows_at(drafts, i);
        if (failure())
            return;
        SHARE_ADD(conversion->share, cpu_samples, conversion->rank, (int32_t)draft->thread,
                  draft->start, draft->end, draft->stack, draft->state <= CPU_UNSAMPLED,
                  states[draft->state]);
    }
}

void cpu_rows_end(struct conversion *conversion, struct cpu_rows *rows)
{
    if (rows->spans.count && !failure()) {
        add_sampling_rows(conversion, rows);
        add_sample_rows(conversion, rows->drafts);
    }
    rows_free(rows->drafts);
    ARRAY_FREE(&rows->spans);
    ARRAY_FREE(&rows->current);
    dictionary_free(&rows->tids);
}
