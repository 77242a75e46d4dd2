#include "core/spool_medium.h"

#include "core/files.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { SHARE_OF_MEMORY = 4 };

/* The limits of a control group's ancestors apply to it too. `line` precedes its path. */
static uint64_t within_group(uint64_t least, const char *groups, const char *line, const char *root,
                             const char *name)
{
    const char *group = strstr(groups, line);
    if (!group)
        return least;
    group += strlen(line);
    struct bytes file = {0};
    for (size_t length = strcspn(group, "\n"), end = 0; end <= length; end++) {
        if (end < length && group[end] != '/')
            continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%.*s/%s", root, (int)end, group, name);
        uint64_t limit = strtoull(proc_read(path, &file), NULL, 10);
        least = limit && limit < least ? limit : least;
    }
    ARRAY_FREE(&file);
    return least;
}

static uint64_t memory_allowed(void)
{
    struct bytes file = {0};
    const char *groups = proc_read("/proc/self/cgroup", &file);
    uint64_t least = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    least = within_group(least, groups, "0::", "/sys/fs/cgroup", "memory.max");
    least =
        within_group(least, groups, ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
    ARRAY_FREE(&file);
    return least;
}

static uint64_t bytes_used(const struct statfs *system)
{
    return (uint64_t)(system->f_blocks - system->f_bfree) * (uint64_t)system->f_bsize;
}

/* A store to a mapped page can end in SIGBUS where reserved space is no promise: on network file
 * systems, and on those that copy on write. So only file systems known to be safe are mapped. */
struct spool_medium spool_medium_of(int fd)
{
    struct statfs system;
    if (fstatfs(fd, &system) != 0)
        return (struct spool_medium){0};
    switch (system.f_type) {
    case TMPFS_MAGIC:
        return (struct spool_medium){true,
                                     bytes_used(&system) + memory_allowed() / SHARE_OF_MEMORY};
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case RAMFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
        return (struct spool_medium){.mapped = true};
    default:
        return (struct spool_medium){0};
    }
}

bool spool_medium_is_spent(const struct spool_medium *medium, int fd)
{
    struct statfs system;
    return medium->most_used && fstatfs(fd, &system) == 0 &&
           bytes_used(&system) > medium->most_used;
}
