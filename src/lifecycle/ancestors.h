/* What /proc tells of this process and of those that it descends from. What cannot be read is
 * absent, and no failure. Any thread. */
#ifndef RANKTRACE_LIFECYCLE_ANCESTORS_H
#define RANKTRACE_LIFECYCLE_ANCESTORS_H

#include "core/array.h"

#include <sys/types.h>

struct ancestor {
    pid_t pid;
    uint64_t ticks;     /* from boot to its start; with the pid, this names it for good */
    int64_t started_ns; /* by the wall clock, rounded up to a tick */
};

/* at[0] is this process, at[1] its parent. */
struct ancestors {
    size_t count;
    struct ancestor at[32];
};

void ancestors_read(struct ancestors *ancestors);

/* proc_read (files.h) of a file in the process's folder. */
const char *process_read(pid_t pid, const char *name, struct bytes *into);

/* Whether the file /proc/PID/NAME has the text in it. */
bool process_mentions(pid_t pid, const char *name, const char *text);

/* Whether the process has a file open whose path begins so. */
bool process_holds(pid_t pid, const char *beginning);

#endif
