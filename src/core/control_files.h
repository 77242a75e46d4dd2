/* The folder through which `ranktrace start`, `stop` and `status` reach a running job. It lies
 * beside the output, and holds
 *
 *     commands             which the command writes and the ranks read
 *     members-NODE         to which each rank of a node appends when it joins and when it leaves
 *     answers-SERIAL-NODE  to which each appends its answer to one command
 *
 * NFS caches names, present or absent, but checks a file's content at each open. So `commands` is
 * there from the start and is rewritten in place. Appending is atomic only within one host, so each
 * node has its own files. Errors are failures (failure.h). Any thread. */
#ifndef RANKTRACE_CORE_CONTROL_FILES_H
#define RANKTRACE_CORE_CONTROL_FILES_H

#include "core/clock.h"
#include "core/words.h"

#include <dirent.h>

#define CONTROL_PREFIX ".ranktrace-job-"
#define CONTROL_COMMANDS "commands"
#define CONTROL_MEMBERS "members-"
#define CONTROL_ANSWERS "answers-"

/* A node that is alive dates its list of members this often. */
#define CONTROL_SIGN_OF_LIFE_NS (60 * SECOND_NS)

enum control_verb { CONTROL_STATUS, CONTROL_START, CONTROL_STOP, CONTROL_DETACH };

struct control_command {
    uint64_t serial; /* new for each command; 0 if there is none */
    int64_t verb, parts;
    int64_t issued_unix_ns;
    int64_t delay_ns;    /* from then until all ranks act */
    int64_t duration_ns; /* of a window, or 0 */
    uint64_t checksum;
};

/* A question does not replace an order that some rank has yet to see. */
enum { CONTROL_ORDER, CONTROL_QUESTION, CONTROL_SLOTS };
struct control_commands {
    struct control_command slot[CONTROL_SLOTS];
};

uint64_t control_checksum(const struct control_command *command);

/* How often one rank of each node reads the commands. */
int64_t control_period_ns(int64_t ranks);

/* Equal for processes that share a kernel, a host name and their process ids. */
uint64_t control_node(void);

/* Each gives a descriptor, or -1. What is not this user's, or can be written by another, is refused
 * with EPERM. */
int control_open_folder(const char *path);
int control_open(int folder, const char *name, int flags);

/* The next file of the listing whose name begins so, or NULL. */
const char *control_next(DIR *listing, const char *prefix);
DIR *control_list(int folder);

/* Removes the files whose names begin so. */
void control_remove(int folder, const char *prefix);
void control_remove_folder(int folder, const char *path);

/* The files of a node are records of words. */
bool control_append(int folder, const char *name, const struct bytes *record);
bool control_read(int folder, const char *name, struct bytes *into);

/* Takes the first record off `file`. False at the end, and at one that is not yet whole. */
bool control_take_record(struct words *file, struct words *record);

struct control_member {
    int64_t pid, birth, rank, ranks;
    bool left, is_helper;
    const char *host, *output;
};

bool control_put_member(int folder, const char *name, const struct control_member *member);

/* Each process once, as it last described itself. The texts point into `file`. */
struct control_members ARRAY_OF(struct control_member);
void control_take_members(const struct bytes *file, struct control_members *members);

/* What tells a process from a later one with its id. -1 if it has ended. */
int64_t control_birth(int64_t pid);

/* For a member of this node. */
bool control_member_is_alive(const struct control_member *member);

#endif
