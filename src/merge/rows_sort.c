#include "merge/rows_sort.h"

#include "core/failure.h"
#include "merge/heap.h"

#include <string.h>

static bool in_order(struct rows *rows, int64_t first, size_t key_offset)
{
    int64_t previous = INT64_MIN;
    for (int64_t i = first; i < rows->count; i++) {
        int64_t key = row_value(rows_at(rows, i), key_offset);
        if (key < previous)
            return false;
        previous = key;
    }
    return true;
}

static int by_key(const void *a, const void *b)
{
    return heap_before(b, a) - heap_before(a, b);
}

/* Appends the rows to `runs`, each SORT_RUN_ROWS of them sorted. */
static void make_runs(struct rows *rows, int64_t first, size_t key_offset, struct rows *runs)
{
    int64_t most = least(rows->count - first, SORT_RUN_ROWS);
    uint8_t *run = allocate((size_t)most, rows->row_size);
    struct heap_item *order = allocate((size_t)most, sizeof *order);
    for (; run && order && first < rows->count && !failure(); first += most) {
        uint32_t count = (uint32_t)least(rows->count - first, most);
        rows_read(rows, first, count, run);
        for (uint32_t i = 0; i < count; i++)
            order[i] = (struct heap_item){row_value(run + i * rows->row_size, key_offset), i, 0};
        qsort(order, count, sizeof *order, by_key);
        for (uint32_t i = 0; i < count; i++)
            memcpy(rows_append(runs), run + order[i].tie * rows->row_size, rows->row_size);
    }
    free(run);
    free(order);
}

/* Each run is read through a page of its own, since the runs would evict each other's. */
struct run {
    int64_t next, end;
    uint8_t *page;
};

static const uint8_t *head_of(const struct run *run, size_t row_size)
{
    return run->page + (size_t)(run->next % ROWS_PER_PAGE) * row_size;
}

static struct heap_item look_at(struct rows *runs, struct run *run, uint32_t number,
                                size_t key_offset)
{
    int64_t left = run->end - run->next;
    if (run->next % ROWS_PER_PAGE == 0)
        rows_read(runs, run->next, least(left, ROWS_PER_PAGE), run->page);
    return (struct heap_item){row_value(head_of(run, runs->row_size), key_offset), number, number};
}

static void merge_runs(struct rows *runs, size_t key_offset, struct rows *into)
{
    size_t count = (size_t)((runs->count + SORT_RUN_ROWS - 1) / SORT_RUN_ROWS);
    size_t page_size = ROWS_PER_PAGE * runs->row_size;
    struct run *cursors = allocate(count, sizeof *cursors);
    uint8_t *pages = allocate(count, page_size);
    struct heap heap = {0};
    for (uint32_t i = 0; cursors && pages && i < count; i++) {
        int64_t start = (int64_t)i * SORT_RUN_ROWS;
        int64_t end = i + 1 < count ? start + SORT_RUN_ROWS : runs->count;
        cursors[i] = (struct run){start, end, pages + i * page_size};
        heap_push(&heap, look_at(runs, &cursors[i], i, key_offset));
    }
    while (heap.count && !failure()) {
        uint32_t number = heap.at[0].stream;
        struct run *run = &cursors[number];
        memcpy(rows_append(into), head_of(run, runs->row_size), runs->row_size);
        if (++run->next < run->end)
            heap_replace(&heap, look_at(runs, run, number, key_offset));
        else
            heap_pop(&heap);
    }
    ARRAY_FREE(&heap);
    free(pages);
    free(cursors);
}

void rows_sort(struct rows *rows, int64_t first, size_t key_offset)
{
    if (in_order(rows, first, key_offset))
        return;
    struct rows *runs = rows_new(rows->row_size, rows->folders);
    if (!runs)
        return;
    make_runs(rows, first, key_offset, runs);
    rows->count = first;
    merge_runs(runs, key_offset, rows);
    rows_free(runs);
}
