#include "lifecycle/ancestors.h"

#include "core/clock.h"
#include "core/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *process_read(pid_t pid, const char *name, struct bytes *into)
{
    char path[64];
    if (pid == getpid())
        snprintf(path, sizeof path, "/proc/self/%s", name);
    else
        snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return proc_read(path, into);
}

bool process_mentions(pid_t pid, const char *name, const char *text)
{
    struct bytes file = {0};
    const char *content = process_read(pid, name, &file);
    bool found = memmem(content, file.count, text, strlen(text)) != NULL;
    ARRAY_FREE(&file);
    return found;
}

bool process_holds(pid_t pid, const char *beginning)
{
    char path[NAME_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *listing = opendir(path);
    if (!listing)
        return false;
    bool found = false;
    ssize_t length = (ssize_t)strlen(beginning);
    for (const struct dirent *entry; !found && (entry = readdir(listing));)
        found = readlinkat(dirfd(listing), entry->d_name, path, sizeof path) >= length &&
                memcmp(path, beginning, (size_t)length) == 0;
    closedir(listing);
    return found;
}

void ancestors_read(struct ancestors *ancestors)
{
    int64_t now = clock_kernel_ns(CLOCK_REALTIME);
    int64_t booted = now - clock_kernel_ns(CLOCK_BOOTTIME);
    int64_t tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);
    struct bytes file = {0};
    pid_t pid = getpid();
    ancestors->count = 0;
    do {
        const char *stat = process_read(pid, "stat", &file);
        uint64_t ticks = strtoull(proc_stat_field(stat, STAT_START), NULL, 10);
        int64_t started = booted + (int64_t)(ticks + 1) * tick_ns;
        ancestors->at[ancestors->count++] =
            (struct ancestor){pid, ticks, ticks && started < now ? started : now};
        pid = (pid_t)strtol(proc_stat_field(stat, STAT_PARENT), NULL, 10);
    } while (pid > 0 && ancestors->count < COUNT_OF(ancestors->at));
    ARRAY_FREE(&file);
}
