#include "lifecycle/role.h"

#include "core/variables.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* A recording process keeps an empty file in memory open, by a name that holds its rank. Unlike a
 * variable it reaches children that are already running, and unlike a file it cannot be left over.
 */
#define BADGE "ranktrace-recorder-"
#define IN_MEMORY "/memfd:"
enum { BADGE_SIZE = 96 };

static struct {
    int badge;
    pid_t root; /* 0 without `ranktrace run` */
} own = {.badge = -1};

static void name_badge(const struct launch *launch, char path[static BADGE_SIZE])
{
    snprintf(path, BADGE_SIZE, IN_MEMORY BADGE "%s-%d-of-%d.",
             launch->ranks ? launch->variable : "", launch->rank, launch->ranks);
}

static bool uses_mpi(pid_t pid)
{
    static const char *const libraries[] = {"/libmpi.so", "/libmpich.so", "/libmpi_"};
    struct bytes file = {0};
    const char *maps = process_read(pid, "maps", &file);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        found |= strstr(maps, libraries[i]) != NULL;
    ARRAY_FREE(&file);
    return found;
}

/* A launcher may use CUDA itself, so a rank is the helper only of a process with the same rank from
 * the same launcher. One that has MPI loaded is the rank even before it records. */
static bool descends_from_program(const struct role *role, const struct ancestors *ancestors)
{
    const struct launch *launch = &role->launch;
    char badge[BADGE_SIZE] = IN_MEMORY BADGE;
    if (launch->ranks > 1)
        name_badge(launch, badge);
    for (size_t i = 1; i < ancestors->count && ancestors->at[i - 1].pid != own.root; i++) {
        pid_t pid = ancestors->at[i].pid;
        if (process_holds(pid, badge) || (launch->ranks && i <= launch->task && uses_mpi(pid)))
            return true;
    }
    return false;
}

static bool is_orphan(const struct ancestors *ancestors)
{
    for (size_t i = 0; i < ancestors->count; i++)
        if (ancestors->at[i].pid == own.root)
            return false;
    return own.root != 0;
}

/* Without `ranktrace run`, a run begins with the first process that was given the library. */
static int64_t find_run(const struct ancestors *ancestors)
{
    const char *run = getenv(RUN_VARIABLE);
    char *rest = NULL;
    long root = run ? strtol(run, &rest, 10) : 0;
    if (root > 0 && *rest == ':') {
        own.root = (pid_t)root;
        return strtoll(rest + 1, NULL, 10);
    }
    size_t top = 0;
    while (top + 1 < ancestors->count &&
           process_mentions(ancestors->at[top + 1].pid, "environ", LIBRARY_STEM ".so"))
        top++;
    return ancestors->at[top].started_ns;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void role_take(struct role *role, int64_t now_ns)
{
    struct ancestors ancestors;
    ancestors_read(&ancestors);
    role->launch = launch_find(&ancestors);
    role->run_started_ns = find_run(&ancestors);
    role->task_started_ns = ancestors.at[role->launch.task].started_ns;
    role->process_started_ns = later(ancestors.at[0].started_ns, role->run_started_ns);
    role->recording_started_ns = now_ns;
    role->is_root = own.root == getpid();
    role->is_helper = descends_from_program(role, &ancestors);

    char badge[BADGE_SIZE];
    name_badge(&role->launch, badge);
    own.badge = memfd_create(badge + strlen(IN_MEMORY), MFD_CLOEXEC);
}

void role_review(struct role *role)
{
    struct ancestors ancestors;
    ancestors_read(&ancestors);
    role->is_helper |= descends_from_program(role, &ancestors);
    role->is_orphan = is_orphan(&ancestors);
}

void role_disown(void)
{
    if (own.badge >= 0)
        close(own.badge);
    own.badge = -1;
}
