#include "merge/writer/draft.h"

#include "core/failure.h"
#include "core/files.h"
#include "core/hash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RANDOM_ENDING "XXXXXX"

static struct {
    const char *output, *folder;
    char path[PATH_MAX];
    int fd;
    size_t waiting; /* bytes that the disk has not been asked to take */
} draft = {.fd = -1};

void draft_remove(void)
{
    if (draft.fd >= 0)
        unlink(draft.path);
}

static void remove_and_exit(int signal_number)
{
    draft_remove();
    _exit(128 + signal_number);
}

/* A writer holds a lock on its draft for as long as it lives. */
static void remove_abandoned(const char *pattern)
{
    DIR *listing = opendir(draft.folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, pattern, strlen(pattern) - strlen(RANDOM_ENDING)) != 0)
            continue;
        int fd = openat(dirfd(listing), entry->d_name, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
        if (fd < 0)
            continue;
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
        close(fd);
    }
    closedir(listing);
}

bool draft_create(const char *output)
{
    static char folder[PATH_MAX];
    const char *slash = strrchr(output, '/');
    const char *name = slash ? slash + 1 : output;
    char pattern[64];
    snprintf(pattern, sizeof pattern, ".ranktrace-%016" PRIx64 "-" RANDOM_ENDING,
             hash_bytes(name, strlen(name)));
    draft.output = output;
    if (!path_join("", output, folder))
        return fail("%s", strerror(errno));
    draft.folder = dirname(folder);
    remove_abandoned(pattern);
    if (!path_join(draft.folder, pattern, draft.path) || (draft.fd = mkstemp(draft.path)) < 0)
        return fail("%s", strerror(errno));
    flock(draft.fd, LOCK_EX | LOCK_NB); /* some file systems have no locks */
    signal(SIGTERM, remove_and_exit);
    signal(SIGINT, remove_and_exit);
    signal(SIGHUP, remove_and_exit);
    return true;
}

const char *draft_path(void)
{
    return draft.path;
}

/* Otherwise the disk would idle until the final sync, which is also where errors show. */
void draft_has_grown(size_t size)
{
    enum { WRITE_OUT_EVERY = 8 << 20 };
    draft.waiting += size;
    if (draft.waiting >= WRITE_OUT_EVERY) {
        sync_file_range(draft.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        draft.waiting = 0;
    }
}

/* A trace that its owner had made private stays so when it is replaced. */
static mode_t mode_of_trace(void)
{
    mode_t mode = 0666 & ~umask(0);
    struct stat old;
    return stat(draft.output, &old) == 0 ? mode & (old.st_mode | 0600) : mode;
}

/* The spools are deleted on our word, so the data and the name must be on the disk first. */
bool draft_publish(int64_t *size)
{
    struct stat status;
    fchmod(draft.fd, mode_of_trace()); /* some file systems have no modes */
    if ((fsync(draft.fd) != 0 && errno != EINVAL) || fstat(draft.fd, &status) != 0 ||
        rename(draft.path, draft.output) != 0)
        return fail("%s", strerror(errno));
    int folder = open(draft.folder, O_RDONLY | O_DIRECTORY);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    *size = status.st_size;
    return true;
}
