/* Preloaded, it makes every file system look as ODD_DISK says: `network` is NFS, and `refusing`
 * reserves no room for a spool, not even in memory. Where ranktrace's own thread writes, `stalling`
 * never answers and `failing` gives an error; both then make a file of their name. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool is(const char *oddity)
{
    const char *chosen = getenv("ODD_DISK");
    return chosen && strcmp(chosen, oddity) == 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int fstatfs(int fd, struct statfs *system)
{
    int (*real)(int, struct statfs *) = dlsym(RTLD_NEXT, "fstatfs");
    int result = real(fd, system);
    if (is("network"))
        system->f_type = NFS_SUPER_MAGIC;
    return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int posix_fallocate(int fd, off_t offset, off_t size)
{
    int (*real)(int, off_t, off_t) = dlsym(RTLD_NEXT, "posix_fallocate");
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    bool is_spool = readlink(link, path, sizeof path - 1) > 0 && strstr(path, "ranktrace-");
    return is_spool && is("refusing") ? ENOSPC : real(fd, offset, size);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    ssize_t (*real)(int, const void *, size_t, off_t) = dlsym(RTLD_NEXT, "pwrite");
    char thread[17] = "";
    prctl(PR_GET_NAME, thread);
    if (strcmp(thread, "ranktrace") != 0 || !(is("stalling") || is("failing")))
        return real(fd, data, size, offset);
    close(creat(is("stalling") ? "stalling" : "failing", 0600));
    while (is("stalling"))
        pause();
    errno = EIO;
    return -1;
}
