#include "core/thread_names.h"

#include "core/lane.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void record_name(int tasks_fd, long tid)
{
    char path[32];
    char name[17];
    snprintf(path, sizeof path, "%ld/comm", tid);
    int fd = openat(tasks_fd, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t size = read(fd, name, sizeof name) - 1; /* it ends with a newline */
    close(fd);
    struct lane *lane = &this_lane;
    if (size > 0 && lane_reserve(lane))
        lane_commit_tail(
            lane, fill_thread_name(lane, (struct thread_name_record){clock_now(), tid, 0, size}),
            name, (size_t)size);
}

void thread_names_record(void)
{
    int saved_errno = errno;
    DIR *tasks = opendir("/proc/self/task");
    if (tasks) {
        for (const struct dirent *entry; (entry = readdir(tasks));)
            if (entry->d_name[0] != '.')
                record_name(dirfd(tasks), strtol(entry->d_name, NULL, 10));
        closedir(tasks);
    }
    errno = saved_errno;
}
