#include "merge/rows.h"

#include "core/failure.h"

#include <assert.h>

static_assert((ROWS_PER_PAGE + 2) * ROWS_MAX_SIZE <= SCRATCH_SLAB_SIZE, "a page is one claim");

/* A walk through the pages in order keeps only so many behind it, and so stays in the processor's
 * cache and in memory that has been touched before. */
enum { TRAILING_PAGES = 16 };

struct rows *rows_new(size_t row_size, const char *const *folders)
{
    struct rows *rows = allocate(1, sizeof *rows);
    if (rows) {
        rows->row_size = row_size;
        rows->folders = folders;
        rows->scratch = scratch_in(folders);
    }
    return rows;
}

void rows_free(struct rows *rows)
{
    if (!rows)
        return;
    for (size_t i = 0; i < ROWS_PAGES; i++)
        free(rows->pages[i].data);
    scratch_free(&rows->scratch);
    ARRAY_FREE(&rows->places);
    ARRAY_FREE(&rows->packed);
    free(rows);
}

/* A page that has outgrown its room gets at least twice as much, so less than half is wasted. */
static bool save(struct rows *rows, const struct rows_page *page)
{
    size_t limit = packed_size_limit(ROWS_PER_PAGE, rows->row_size);
    if (!ARRAY_REACH(&rows->places, page->number - 1) || !ARRAY_RESERVE(&rows->packed, limit))
        return false;
    struct page_place *place = &rows->places.at[page->number - 1];
    place->size = (uint32_t)planes_pack(page->data, ROWS_PER_PAGE, rows->row_size, rows->packed.at);
    if (place->size > place->room) {
        place->room = (uint32_t)least(greatest(place->size, 2L * place->room), (int64_t)limit);
        place->offset = scratch_claim(&rows->scratch, place->room);
    }
    return scratch_write(&rows->scratch, place->offset, rows->packed.at, place->size);
}

static bool restore(struct rows *rows, const struct rows_page *page)
{
    const struct page_place *place = &rows->places.at[page->number - 1];
    if (!scratch_read(&rows->scratch, place->offset, rows->packed.at, place->size))
        return false;
    planes_unpack(rows->packed.at, ROWS_PER_PAGE, rows->row_size, page->data);
    return true;
}

/* The page that gives up its memory for this one. */
static struct rows_page *choose_victim(struct rows *rows, int64_t number)
{
    struct rows_page *own = &rows->pages[(uint64_t)number % ROWS_PAGES];
    struct rows_page *behind = &rows->pages[(uint64_t)(number - TRAILING_PAGES) % ROWS_PAGES];
    bool walking = rows->pages[(uint64_t)(number - 1) % ROWS_PAGES].number == number;
    return !own->data && walking && behind->data && behind->number == number - TRAILING_PAGES + 1
               ? behind
               : own;
}

static bool fetch(struct rows *rows, struct rows_page *page, int64_t number)
{
    struct rows_page *victim = choose_victim(rows, number);
    if (victim->dirty && !save(rows, victim))
        return false;
    uint8_t *data = victim->data ? victim->data : allocate(ROWS_PER_PAGE, rows->row_size);
    if (!data)
        return false;
    *victim = (struct rows_page){0};
    *page = (struct rows_page){data, number + 1, false};
    return number * ROWS_PER_PAGE >= rows->count || restore(rows, page);
}

void *rows_load(struct rows *rows, int64_t index, bool edit)
{
    int64_t number = index / ROWS_PER_PAGE;
    struct rows_page *page = &rows->pages[(uint64_t)number % ROWS_PAGES];
    if (failure() || !fetch(rows, page, number))
        return memset(rows->spare, 0, sizeof rows->spare);
    page->dirty = edit;
    return page->data + (size_t)(index % ROWS_PER_PAGE) * rows->row_size;
}

void rows_read(struct rows *rows, int64_t first, int64_t count, void *into)
{
    for (uint8_t *out = into; count > 0;) {
        int64_t some = least(count, ROWS_PER_PAGE - first % ROWS_PER_PAGE);
        const void *from = rows_at(rows, first);
        if (failure())
            return;
        memcpy(out, from, (size_t)some * rows->row_size);
        out += (size_t)some * rows->row_size;
        first += some;
        count -= some;
    }
}
