#include "lifecycle/control_folder.h"

#include "core/failure.h"
#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Looking first spares a file server the exclusive lock of a mkdir, for all ranks but a few. */
bool membership_renew(const struct membership *membership)
{
    if (access(membership->folder, F_OK) != 0 && mkdir(membership->folder, 0700) != 0 &&
        errno != EEXIST)
        return fail("cannot make the job's control folder: %s", strerror(errno));
    int folder = control_open_folder(membership->folder);
    if (folder < 0)
        return false;
    int commands = control_open(folder, CONTROL_COMMANDS, O_RDONLY | O_CREAT);
    bool joined =
        commands >= 0 && control_put_member(folder, membership->list, &membership->member);
    if (commands >= 0)
        close(commands);
    close(folder);
    return joined;
}

bool membership_begin(struct membership *membership, uint64_t job, struct control_member member)
{
    gethostname(membership->host, sizeof membership->host - 1);
    snprintf(membership->output, sizeof membership->output, "%s", member.output);
    member.pid = getpid();
    member.birth = control_birth(member.pid);
    member.host = membership->host;
    member.output = membership->output;
    membership->member = member;
    membership->node = control_node();
    snprintf(membership->list, sizeof membership->list, CONTROL_MEMBERS "%016" PRIx64,
             membership->node);

    char name[40];
    char output[PATH_MAX];
    snprintf(name, sizeof name, CONTROL_PREFIX "%016" PRIx64, job);
    memcpy(output, membership->output, sizeof output);
    const char *beside = dirname(output);
    bool named = *beside == '/' && access(beside, W_OK | X_OK) == 0
                     ? path_join(beside, name, membership->folder)
                     : path_absolute(name, membership->folder);
    return named ? membership_renew(membership) : fail("the control folder's path is too long");
}

static bool node_is_deserted(int folder, const char *list)
{
    struct bytes file = {0};
    struct control_members members = {0};
    bool deserted = control_read(folder, list, &file);
    control_take_members(&file, &members);
    for (size_t i = 0; i < members.count && deserted; i++)
        deserted = !control_member_is_alive(&members.at[i]);
    ARRAY_FREE(&members);
    ARRAY_FREE(&file);
    return deserted;
}

/* Each takes itself off before it looks for others, so of two that leave at once one sees nobody.
 */
void membership_end(struct membership *membership)
{
    int folder = control_open_folder(membership->folder);
    if (folder < 0)
        return;
    membership->member.left = true;
    control_put_member(folder, membership->list, &membership->member);
    if (node_is_deserted(folder, membership->list)) {
        unlinkat(folder, membership->list, 0);
        DIR *listing = control_list(folder);
        if (listing && !control_next(listing, CONTROL_MEMBERS))
            control_remove_folder(folder, membership->folder);
        if (listing)
            closedir(listing);
    }
    close(folder);
}

bool membership_read_commands(const struct membership *membership, struct control_commands *into)
{
    int folder = control_open_folder(membership->folder);
    int fd = folder < 0 ? -1 : control_open(folder, CONTROL_COMMANDS, O_RDONLY);
    int error = errno;
    *into = (struct control_commands){0};
    if (fd >= 0) {
        file_read_at(fd, into, sizeof *into, 0);
        close(fd);
    }
    if (folder >= 0)
        close(folder);
    errno = error;
    return fd >= 0;
}

void membership_show_life(const struct membership *membership)
{
    char path[PATH_MAX];
    if (path_join(membership->folder, membership->list, path))
        utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
}

bool membership_answer(const struct membership *membership, uint64_t serial,
                       const struct bytes *answer)
{
    char name[48];
    snprintf(name, sizeof name, CONTROL_ANSWERS "%016" PRIx64 "-%016" PRIx64, serial,
             membership->node);
    int folder = control_open_folder(membership->folder);
    bool written = folder >= 0 && control_append(folder, name, answer);
    if (folder >= 0)
        close(folder);
    return written;
}
