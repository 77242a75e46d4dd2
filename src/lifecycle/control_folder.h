/* A rank's use of its job's control folder (core/control_files.h). No descriptor is kept, since the
 * program could close it. Errors are failures (failure.h). One thread at a time. */
#ifndef RANKTRACE_LIFECYCLE_CONTROL_FOLDER_H
#define RANKTRACE_LIFECYCLE_CONTROL_FOLDER_H

#include "core/control_files.h"

#include <limits.h>

struct membership {
    char folder[PATH_MAX];
    char list[32]; /* the name of this node's list of members */
    uint64_t node;
    struct control_member member;
    char host[HOST_NAME_MAX + 1], output[PATH_MAX];
};

/* The folder is made beside the output or, on a node where that cannot be, in the working folder.
 */
bool membership_begin(struct membership *membership, uint64_t job, struct control_member member);

/* After the folder was removed. */
bool membership_renew(const struct membership *membership);

/* The last to leave removes the folder. */
void membership_end(struct membership *membership);

/* False with errno set. */
bool membership_read_commands(const struct membership *membership, struct control_commands *into);

void membership_show_life(const struct membership *membership);
bool membership_answer(const struct membership *membership, uint64_t serial,
                       const struct bytes *answer);

#endif
