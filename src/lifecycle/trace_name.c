#include "lifecycle/trace_name.h"

#include "core/failure.h"
#include "core/message.h"
#include "core/output_path.h"
#include "lifecycle/job.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ABSENT INT64_MIN

static int64_t written_at(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return ABSENT;
    return status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec;
}

bool trace_name_own(const char *path, char out[static PATH_MAX])
{
    char mark[32];
    snprintf(mark, sizeof mark, "process-%08" PRIx32, (uint32_t)job_new_id());
    return output_mark(path, mark, out);
}

/* A descendant that ends while this process records knows that it is a helper, unless it has lost
 * its parent. */
static bool is_from_helper(int64_t written, const struct role *role)
{
    return !role->is_orphan && written >= role->process_started_ns &&
           (role->is_root || written <= role->recording_started_ns);
}

/* What was really moved is looked at afterwards, since another process may be doing the same. */
static void move_aside(const char *path, const struct role *role)
{
    char aside[PATH_MAX];
    if (!trace_name_own(path, aside) || rename(path, aside) != 0)
        failure_clear();
    else if (written_at(aside) < role->run_started_ns)
        unlink(aside);
    else
        say("another process had written %s; its trace is now %s.", path, aside);
}

void trace_name_clear(const char *path, const struct role *role)
{
    if (is_from_helper(written_at(path), role))
        move_aside(path, role);
}

void trace_name_date(const char *path)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    utimensat(AT_FDCWD, path, times, 0);
}

/* Of several that try at once only one succeeds, on any file system that has hard links. */
static bool move_if_free(const char *from, const char *to)
{
    if (link(from, to) == 0) {
        unlink(from);
        return true;
    }
    return errno != EEXIST && access(to, F_OK) != 0 && rename(from, to) == 0;
}

const char *trace_name_claim(const char *own, const char *path, const struct role *role)
{
    trace_name_date(own);
    if (role->is_helper)
        return own;
    int64_t written = written_at(path);
    if (written != ABSENT && (written < role->run_started_ns || is_from_helper(written, role)))
        move_aside(path, role);
    return move_if_free(own, path) ? path : own;
}
