#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static bool within_size_limit(uint64_t end)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || end <= limit.rlim_cur)
        return true;
    errno = EFBIG;
    return false;
}

bool file_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    if (!within_size_limit(offset + size))
        return false;
    for (size_t done = 0; done < size;) {
        ssize_t n = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (n < 0 && errno != EINTR)
            return false;
        done += n > 0 ? (size_t)n : 0;
    }
    return true;
}

bool file_reserve(int fd, uint64_t offset, size_t size)
{
    if (!within_size_limit(offset + size))
        return false;
    do
        errno = posix_fallocate(fd, (off_t)offset, (off_t)size);
    while (errno == EINTR);
    return errno == 0;
}

static size_t read_whole(int fd, char *data, size_t size, const uint64_t *offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t n = offset ? pread(fd, data + done, size - done, (off_t)(*offset + done))
                           : read(fd, data + done, size - done);
        if (n > 0)
            done += (size_t)n;
        else if (n == 0 || errno != EINTR)
            break;
    }
    return done;
}

size_t file_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    return read_whole(fd, data, size, &offset);
}

size_t file_read(int fd, void *data, size_t size)
{
    return read_whole(fd, data, size, NULL);
}

const char *proc_read(const char *path, struct bytes *into)
{
    enum { PIECE = 4096 };
    into->count = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return "";
    for (size_t size = PIECE; size == PIECE && ARRAY_RESERVE(into, into->count + PIECE + 1);) {
        size = file_read(fd, into->at + into->count, PIECE);
        into->count += size;
        into->at[into->count] = 0;
    }
    close(fd);
    return into->count ? (const char *)into->at : "";
}

/* The name, which is field 2, may hold spaces and parentheses. */
const char *proc_stat_field(const char *stat, enum stat_field number)
{
    const char *at = strrchr(stat, ')');
    for (unsigned field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

bool path_join(const char *folder, const char *name, char out[static PATH_MAX])
{
    const char *slash = !*folder || folder[strlen(folder) - 1] == '/' ? "" : "/";
    if (snprintf(out, PATH_MAX, "%s%s%s", folder, slash, name) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

bool path_absolute(const char *path, char out[static PATH_MAX])
{
    char folder[PATH_MAX] = "";
    return (path[0] == '/' || getcwd(folder, sizeof folder)) && path_join(folder, path, out);
}

void path_of_program(char out[static PATH_MAX])
{
    ssize_t length = readlink("/proc/self/exe", out, PATH_MAX - 1);
    out[length > 0 ? length : 0] = 0;
}

bool path_of_mapping(uintptr_t address, char out[static PATH_MAX])
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getline(&line, &capacity, maps) > 0) {
        char *rest;
        uintmax_t low = strtoumax(line, &rest, 16);
        uintmax_t high = strtoumax(rest + 1, NULL, 16);
        char *path = strchr(line, '/');
        if (path && low <= address && address < high) {
            path[strcspn(path, "\n")] = 0;
            found = path_join("", path, out);
        }
    }
    free(line);
    fclose(maps);
    return found;
}

/* Both bin/ranktrace and lib/libranktrace.so are two steps below the prefix. `pip install --target`
 * drops a wheel's lib folder, so the Python package, which lies in the prefix then, has a spare. */
bool path_in_installation(const char *name, char out[static PATH_MAX])
{
    char prefix[PATH_MAX];
    char lib[PATH_MAX];
    if (!path_of_mapping((uintptr_t)path_in_installation, prefix))
        return false;
    for (int step = 0; step < 2; step++) {
        char *slash = strrchr(prefix, '/');
        if (!slash)
            return false;
        slash[slash == prefix] = 0;
    }
    bool is_spare = path_join(prefix, "ranktrace/spare/lib", lib) && access(lib, F_OK) == 0;
    return (is_spare || path_join(prefix, "lib", lib)) && path_join(lib, name, out);
}
