/* An array of rows that keeps a bounded part of itself in memory and the rest, packed, in scratch
 * room. A short one never touches the disk. One thread.
 *
 * A row's address is valid until the next use of the same array. After a failure (failure.h) the
 * addresses are still safe to use, but their contents mean nothing. */
#ifndef RANKTRACE_MERGE_ROWS_H
#define RANKTRACE_MERGE_ROWS_H

#include "merge/extremes.h"
#include "merge/planes.h"
#include "merge/scratch.h"

#include <string.h>

enum { ROWS_PER_PAGE = 512, ROWS_PAGES = 512, ROWS_MAX_SIZE = MAX_PLANES };

struct rows_page {
    uint8_t *data;
    int64_t number; /* of the page that it holds, + 1 */
    bool dirty;
};

struct page_place {
    uint64_t offset;
    uint32_t size, room;
};

struct rows {
    size_t row_size;
    int64_t count;
    const char *const *folders; /* for the scratch file */
    struct scratch scratch;
    struct ARRAY_OF(struct page_place) places; /* in the scratch room, by page */
    struct bytes packed;
    struct rows_page pages[ROWS_PAGES];
    uint8_t spare[ROWS_MAX_SIZE];
};

/* NULL when memory runs out. */
struct rows *rows_new(size_t row_size, const char *const *folders);
void rows_free(struct rows *rows);

void *rows_load(struct rows *rows, int64_t index, bool edit);

static inline void *rows_access(struct rows *rows, int64_t index, bool edit)
{
    uint64_t number = (uint64_t)index / ROWS_PER_PAGE;
    struct rows_page *page = &rows->pages[number % ROWS_PAGES];
    if (page->number != (int64_t)number + 1)
        return rows_load(rows, index, edit);
    page->dirty |= edit;
    return page->data + (uint64_t)index % ROWS_PER_PAGE * rows->row_size;
}

static inline const void *rows_at(struct rows *rows, int64_t index)
{
    return rows_access(rows, index, false);
}

static inline void *rows_edit(struct rows *rows, int64_t index)
{
    return rows_access(rows, index, true);
}

/* The caller fills in the whole row. */
static inline void *rows_append(struct rows *rows)
{
    void *row = rows_edit(rows, rows->count);
    rows->count++;
    return row;
}

/* The int64_t at that offset of a row. */
static inline int64_t row_value(const void *row, size_t offset)
{
    int64_t value;
    memcpy(&value, (const uint8_t *)row + offset, sizeof value);
    return value;
}

void rows_read(struct rows *rows, int64_t first, int64_t count, void *into);

#endif
