#include "merge/scratch.h"

#include "core/failure.h"
#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static _Thread_local size_t shared_slabs_in_use;

static uint64_t size_in_memory(const struct scratch *scratch)
{
    return scratch->slab_count * SCRATCH_SLAB_SIZE;
}

static uint8_t *in_memory(const struct scratch *scratch, uint64_t offset)
{
    return scratch->slabs[offset / SCRATCH_SLAB_SIZE] + offset % SCRATCH_SLAB_SIZE;
}

/* Without memory for it, the file takes its place. */
static void add_slab(struct scratch *scratch)
{
    bool shared = scratch->slab_count > 0;
    uint8_t *slab =
        shared && shared_slabs_in_use == SCRATCH_SLABS ? NULL : malloc(SCRATCH_SLAB_SIZE);
    if (slab) {
        scratch->slabs[scratch->slab_count++] = slab;
        shared_slabs_in_use += shared;
    }
}

uint64_t scratch_claim(struct scratch *scratch, size_t size)
{
    if (scratch->end <= size_in_memory(scratch) && scratch->end + size > size_in_memory(scratch)) {
        scratch->end = size_in_memory(scratch);
        add_slab(scratch);
    }
    scratch->end += size;
    return scratch->end - size;
}

static int create_nameless_file(const char *folder)
{
    char path[PATH_MAX];
    int fd = path_join(folder, "ranktrace-rows-XXXXXX", path) ? mkostemp(path, O_CLOEXEC) : -1;
    if (fd >= 0)
        unlink(path);
    return fd;
}

static bool copy_file(int from, int to)
{
    uint8_t buffer[16 << 10];
    size_t got;
    for (uint64_t at = 0; (got = file_read_at(from, buffer, sizeof buffer, at)); at += got)
        if (!file_write_at(to, buffer, got, at))
            return false;
    return true;
}

/* Moves the file to the next folder that will have it, when the one that it is in is full. */
static bool move_on(struct scratch *scratch)
{
    int old = scratch->fd;
    for (scratch->folders += old >= 0; *scratch->folders; scratch->folders++) {
        int fd = create_nameless_file(*scratch->folders);
        if (fd >= 0 && (old < 0 || copy_file(old, fd))) {
            scratch->fd = fd;
            if (old >= 0)
                close(old);
            return true;
        }
        if (fd >= 0)
            close(fd);
    }
    return false;
}

bool scratch_write(struct scratch *scratch, uint64_t offset, const void *data, size_t size)
{
    if (offset < size_in_memory(scratch)) {
        memcpy(in_memory(scratch, offset), data, size);
        return true;
    }
    offset -= size_in_memory(scratch);
    while (scratch->fd < 0 || !file_write_at(scratch->fd, data, size, offset)) {
        int cause = errno;
        const char *folder = *scratch->folders;
        if (!folder || !move_on(scratch))
            return fail("cannot write a scratch file in %s: %s", folder ? folder : "any folder",
                        strerror(scratch->fd < 0 ? errno : cause));
    }
    return true;
}

bool scratch_read(const struct scratch *scratch, uint64_t offset, void *data, size_t size)
{
    if (offset < size_in_memory(scratch))
        memcpy(data, in_memory(scratch, offset), size);
    else if (file_read_at(scratch->fd, data, size, offset - size_in_memory(scratch)) != size)
        return fail("cannot read a scratch file back: %s", strerror(errno));
    return true;
}

void scratch_free(struct scratch *scratch)
{
    for (size_t slab = 0; slab < scratch->slab_count; slab++) {
        free(scratch->slabs[slab]);
        shared_slabs_in_use -= slab > 0;
    }
    if (scratch->fd >= 0)
        close(scratch->fd);
}
