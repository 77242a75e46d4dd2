/* What this process is among those of one run: the program, a rank of a launch, or a helper that
 * one of those has started. All inherit the same options, so this decides who gets the trace's
 * name. For the thread that begins or ends the recording. */
#ifndef RANKTRACE_LIFECYCLE_ROLE_H
#define RANKTRACE_LIFECYCLE_ROLE_H

#include "lifecycle/launch.h"

struct role {
    struct launch launch; /* a helper's is that of its rank */
    bool is_helper;
    bool is_root;   /* `ranktrace run` became this very process */
    bool is_orphan; /* that process is not among its ancestors */
    /* By the wall clock. */
    int64_t run_started_ns, task_started_ns, process_started_ns, recording_started_ns;
};

/* From here until it exits, this process shows its descendants that they are helpers. */
void role_take(struct role *role, int64_t now_ns);

/* Looks again, since the program may have begun to record after its helper did. */
void role_review(struct role *role);

/* Whether it is one of several whose spools make one trace. */
static inline bool role_is_rank(const struct role *role)
{
    return role->launch.ranks > 1 && !role->is_helper;
}

/* In the child of a fork. */
void role_disown(void);

#endif
