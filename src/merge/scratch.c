#include "merge/scratch.h"

#include "core/failure.h"
#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

uint64_t scratch_claim(struct scratch *scratch, size_t size)
{
    if (scratch->end < SCRATCH_IN_MEMORY && scratch->end + size > SCRATCH_IN_MEMORY)
        scratch->end = SCRATCH_IN_MEMORY;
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
    if (offset < SCRATCH_IN_MEMORY) {
        if (!scratch->memory && !(scratch->memory = malloc(SCRATCH_IN_MEMORY)))
            return fail("out of memory");
        memcpy(scratch->memory + offset, data, size);
        return true;
    }
    while (scratch->fd < 0 || !file_write_at(scratch->fd, data, size, offset - SCRATCH_IN_MEMORY)) {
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
    if (offset < SCRATCH_IN_MEMORY)
        memcpy(data, scratch->memory + offset, size);
    else if (file_read_at(scratch->fd, data, size, offset - SCRATCH_IN_MEMORY) != size)
        return fail("cannot read a scratch file back: %s", strerror(errno));
    return true;
}

void scratch_free(struct scratch *scratch)
{
    free(scratch->memory);
    if (scratch->fd >= 0)
        close(scratch->fd);
}
