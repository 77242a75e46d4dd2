/* The GPU spans of generated ranges, against the plain sum over all work. */
#include "merge/range_spans.h"
#include "unit.h"

enum { THREADS = 3 };

static const char *const folders[] = {"/tmp", NULL};
static const enum table work_tables[] = {TABLE_gpu_kernels, TABLE_gpu_copies, TABLE_gpu_memsets};

/* A rank begins where the tables end now. */
static void begin_rank(struct share *share)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        assert_true(ARRAY_PUSH(&share->rank_starts[table], share->tables[table]->count));
}

static struct ranges_row *range_at(struct share *share, int64_t index)
{
    return rows_edit(share->tables[TABLE_ranges], index);
}

static void add_work(struct share *share, int64_t which, int64_t call, int64_t start, int64_t end)
{
    if (which == 0)
        SHARE_ADD(share, gpu_kernels, .call = call, .start = start, .end = end);
    else if (which == 1)
        SHARE_ADD(share, gpu_copies, .call = call, .start = start, .end = end);
    else
        SHARE_ADD(share, gpu_memsets, .call = call, .start = start, .end = end);
}

/* Ranges begin in order, last for up to `longest` calls, and end in any order or never. */
static void generate(struct share *share, int64_t calls, int64_t longest)
{
    int64_t first = share->tables[TABLE_cuda_calls]->count;
    for (int64_t call = first; call < first + calls; call++) {
        while (random_below(3) == 0) {
            int32_t thread = (int32_t)random_below(THREADS);
            int32_t ender = random_below(2) ? thread : (int32_t)random_below(THREADS + 1) - 1;
            SHARE_ADD(share, ranges, .thread = thread, .end_thread = ender, .gpu_start = call,
                      .gpu_end = ender < 0 ? INT64_MAX : call + random_below(longest));
        }
        SHARE_ADD(share, cuda_calls, .thread = (int32_t)random_below(THREADS + 1));
    }
    for (int64_t i = 0; i < 2 * calls; i++) {
        int64_t call = random_below(8) ? i / 2 : random_below(calls);
        int64_t start = 1 + 10 * call + random_below(500);
        add_work(share, random_below(3), random_below(10) ? first + call : -1, start,
                 start + random_below(500));
    }
}

static struct ranges_row plain_sum(struct conversion *conversion, struct ranges_row range)
{
    struct share *share = conversion->share;
    struct ranges_row sum = {.gpu_start = -1, .gpu_end = -1};
    for (size_t t = 0; t < COUNT_OF(work_tables); t++) {
        struct rows *table = share->tables[work_tables[t]];
        for (int64_t i = first_row(conversion, work_tables[t]); i < table->count; i++) {
            const struct gpu_memsets_row *work = rows_at(table, i);
            if (work->call < range.gpu_start || work->call >= range.gpu_end)
                continue;
            const struct cuda_calls_row *call =
                rows_at(share->tables[TABLE_cuda_calls], work->call);
            if (call->thread != range.thread &&
                (range.end_thread < 0 || range.end_thread == range.thread))
                continue;
            if (sum.gpu_count++ == 0 || work->start < sum.gpu_start)
                sum.gpu_start = work->start;
            if (work->end > sum.gpu_end)
                sum.gpu_end = work->end;
        }
    }
    return sum;
}

TEST(spans_equal_the_plain_sum_however_ranges_overlap)
{
    struct share share = {.scratch_folders = folders};
    struct conversion conversion = {.share = &share};
    assert_true(share_open(&share));
    int64_t with_work = 0;
    for (int64_t longest = 1; longest <= 1024; longest *= 4) {
        begin_rank(&share);
        generate(&share, 800, longest);
        struct ARRAY_OF(struct ranges_row) expected = {0};
        int64_t first = first_row(&conversion, TABLE_ranges);
        for (int64_t i = first; i < share.tables[TABLE_ranges]->count; i++)
            assert_true(ARRAY_PUSH(&expected, plain_sum(&conversion, *range_at(&share, i))));
        range_spans_fill(&conversion);
        for (size_t i = 0; i < expected.count; i++) {
            const struct ranges_row *found = range_at(&share, first + (int64_t)i);
            assert_int_equal(found->gpu_count, expected.at[i].gpu_count);
            assert_int_equal(found->gpu_start, expected.at[i].gpu_start);
            assert_int_equal(found->gpu_end, expected.at[i].gpu_end);
            with_work += found->gpu_count > 0;
        }
        ARRAY_FREE(&expected);
    }
    assert_in_range(with_work, 1000, 2400);
    assert_null(failure());
    share_free(&share);
}

/* Adding each launch to each open range would take 10^10 steps. */
TEST(a_wide_window_of_open_ranges_over_more_rows_than_memory_holds)
{
    enum { CALLS = 300000, WINDOW = 50000 };
    struct share share = {.scratch_folders = folders};
    struct conversion conversion = {.share = &share};
    assert_true(share_open(&share));
    begin_rank(&share);
    for (int64_t call = 0; call < CALLS; call++) {
        SHARE_ADD(&share, ranges, .gpu_start = call, .gpu_end = call + WINDOW);
        SHARE_ADD(&share, cuda_calls, .thread = 0);
        add_work(&share, 0, call, call + 1, call + 2);
    }
    range_spans_fill(&conversion);
    for (int64_t call = 0; call < CALLS; call++) {
        int64_t count = CALLS - call < WINDOW ? CALLS - call : WINDOW;
        const struct ranges_row *found = rows_at(share.tables[TABLE_ranges], call);
        assert_int_equal(found->gpu_count, count);
        assert_int_equal(found->gpu_start, call + 1);
        assert_int_equal(found->gpu_end, call + count + 1);
    }
    assert_null(failure());
    share_free(&share);
}

RUN(CASE(spans_equal_the_plain_sum_however_ranges_overlap),
    CASE(a_wide_window_of_open_ranges_over_more_rows_than_memory_holds))
