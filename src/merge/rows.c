#include "merge/rows.h"

#include "core/failure.h"
#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct rows *rows_new(size_t row_size, const char *const *folders)
{
    struct rows *rows = allocate(1, sizeof *rows);
    if (rows) {
        rows->row_size = row_size;
        rows->folders = folders;
        rows->fd = -1;
    }
    return rows;
}

void rows_free(struct rows *rows)
{
    if (!rows)
        return;
    for (size_t i = 0; i < ROWS_PAGES; i++)
        free(rows->pages[i].data);
    if (rows->fd >= 0)
        close(rows->fd);
    free(rows);
}

static int create_nameless_file(const char *folder)
{
    char path[PATH_MAX];
    int fd = path_join(folder, "ranktrace-rows-XXXXXX", path) ? mkostemp(path, O_CLOEXEC) : -1;
    if (fd >= 0)
        unlink(path);
    return fd;
}

/* Moves the file to the next folder that will have it, when the one that it is in is full. */
static bool move_on(struct rows *rows, uint8_t *buffer, size_t size)
{
    int old = rows->fd;
    bool moved = false;
    for (rows->folders += old >= 0; *rows->folders && !moved; rows->folders += !moved) {
        int fd = create_nameless_file(*rows->folders);
        moved = fd >= 0;
        size_t got;
        for (uint64_t at = 0; moved && old >= 0 && (got = file_read_at(old, buffer, size, at));
             at += got)
            moved = file_write_at(fd, buffer, got, at);
        if (moved)
            rows->fd = fd;
        else if (fd >= 0)
            close(fd);
    }
    if (moved && old >= 0)
        close(old);
    return moved;
}

static bool save(struct rows *rows, const struct rows_page *page, size_t size)
{
    uint64_t offset = (uint64_t)(page->number - 1) * size;
    while (rows->fd < 0 || !file_write_at(rows->fd, page->data, size, offset)) {
        int cause = errno;
        const char *folder = *rows->folders ? *rows->folders : "any folder";
        uint8_t *buffer = allocate(1, size);
        bool moved = buffer && *rows->folders && move_on(rows, buffer, size);
        cause = rows->fd < 0 ? errno : cause;
        free(buffer);
        if (!moved)
            return fail("cannot write a scratch file in %s: %s", folder, strerror(cause));
    }
    return true;
}

static bool fetch(struct rows *rows, struct rows_page *page, int64_t number)
{
    size_t size = ROWS_PER_PAGE * rows->row_size;
    if (!page->data && !(page->data = allocate(1, size)))
        return false;
    if (page->dirty && !save(rows, page, size))
        return false;
    *page = (struct rows_page){page->data, number + 1, false};
    bool is_new = number * ROWS_PER_PAGE >= rows->count;
    if (is_new || file_read_at(rows->fd, page->data, size, (uint64_t)number * size) == size)
        return true;
    return fail("cannot read a scratch file back: %s", strerror(errno));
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
        int64_t some = ROWS_PER_PAGE - first % ROWS_PER_PAGE;
        some = some < count ? some : count;
        const void *from = rows_at(rows, first);
        if (failure())
            return;
        memcpy(out, from, (size_t)some * rows->row_size);
        out += (size_t)some * rows->row_size;
        first += some;
        count -= some;
    }
}
