#include "core/control_files.h"

#include "core/failure.h"
#include "core/files.h"
#include "core/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* In every checksum, so that another version's files are not understood at all. */
enum { LAYOUT = 1 };

enum { LARGEST_FILE = 1 << 28 };

struct record_header {
    uint64_t size, checksum;
};

static uint64_t checksum(const void *data, size_t size)
{
    return hash_mix(hash_bytes(data, size), LAYOUT);
}

uint64_t control_checksum(const struct control_command *command)
{
    return checksum(command, offsetof(struct control_command, checksum));
}

/* A job of up to 10,000 ranks reads at most 2,000 times a second, divided by its ranks per node. */
int64_t control_period_ns(int64_t ranks)
{
    return (ranks < 400 ? 400 : ranks > 10000 ? 10000 : ranks) * (SECOND_NS / 2000);
}

uint64_t control_node(void)
{
    struct {
        char host[HOST_NAME_MAX + 1], boot[40], pids[40];
    } node = {0};
    gethostname(node.host, sizeof node.host - 1);
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        file_read(fd, node.boot, sizeof node.boot);
        close(fd);
    }
    if (readlink("/proc/self/ns/pid", node.pids, sizeof node.pids) < 0)
        node.pids[0] = 0;
    return hash_bytes(&node, sizeof node);
}

static int open_own(int folder, const char *name, int flags)
{
    int fd = openat(folder, name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        int error = errno;
        failure_set("cannot open %s: %s", name, strerror(error));
        if (fd >= 0)
            close(fd);
        errno = error;
        return -1;
    }
    const char *fault = status.st_uid != geteuid()             ? "it is another user's"
                        : status.st_mode & (S_IWGRP | S_IWOTH) ? "other users can write to it"
                        : !(flags & O_DIRECTORY) && !S_ISREG(status.st_mode)
                            ? "it is not a regular file"
                            : NULL;
    if (!fault)
        return fd;
    failure_set("%s is refused: %s", name, fault);
    close(fd);
    errno = EPERM;
    return -1;
}

int control_open_folder(const char *path)
{
    return open_own(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
}

int control_open(int folder, const char *name, int flags)
{
    return open_own(folder, name, flags);
}

DIR *control_list(int folder)
{
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (fd >= 0 && !listing)
        close(fd);
    return listing;
}

const char *control_next(DIR *listing, const char *prefix)
{
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            return entry->d_name;
    return NULL;
}

void control_remove(int folder, const char *prefix)
{
    DIR *listing = control_list(folder);
    if (!listing)
        return;
    for (const char *name; (name = control_next(listing, prefix));)
        unlinkat(folder, name, 0);
    closedir(listing);
}

void control_remove_folder(int folder, const char *path)
{
    control_remove(folder, CONTROL_MEMBERS);
    control_remove(folder, CONTROL_ANSWERS);
    unlinkat(folder, CONTROL_COMMANDS, 0);
    rmdir(path);
}

/* With O_APPEND, Linux ignores the offset. */
bool control_append(int folder, const char *name, const struct bytes *record)
{
    struct record_header header = {record->count, checksum(record->at, record->count)};
    struct bytes whole = {0};
    int fd = control_open(folder, name, O_WRONLY | O_APPEND | O_CREAT);
    struct stat status;
    bool written = fd >= 0 && bytes_append(&whole, &header, sizeof header) &&
                   bytes_append(&whole, record->at, record->count) && fstat(fd, &status) == 0 &&
                   file_write_at(fd, whole.at, whole.count, (uint64_t)status.st_size);
    if (!written)
        failure_set("cannot write %s: %s", name, strerror(errno));
    if (fd >= 0)
        close(fd);
    ARRAY_FREE(&whole);
    return written;
}

bool control_read(int folder, const char *name, struct bytes *into)
{
    int fd = control_open(folder, name, O_RDONLY);
    if (fd < 0)
        return false;
    struct stat status;
    bool fits = fstat(fd, &status) == 0 && status.st_size <= LARGEST_FILE &&
                ARRAY_RESERVE(into, (size_t)status.st_size);
    into->count = fits ? file_read_at(fd, into->at, (size_t)status.st_size, 0) : 0;
    close(fd);
    return fits || fail("%s is too large", name);
}

bool control_take_record(struct words *file, struct words *record)
{
    struct record_header header;
    if (file->left < sizeof header)
        return false;
    memcpy(&header, file->at, sizeof header);
    *record = (struct words){file->at + sizeof header, header.size};
    if (header.size > file->left - sizeof header ||
        header.checksum != checksum(record->at, record->left))
        return false;
    *file = (struct words){record->at + header.size, file->left - sizeof header - header.size};
    return true;
}

bool control_put_member(int folder, const char *name, const struct control_member *member)
{
    struct bytes record = {0};
    WORDS_PUT_NUMBERS(&record, member->pid, member->birth, member->rank, member->ranks,
                      member->left, member->is_helper);
    words_put(&record, member->host);
    words_put(&record, member->output);
    bool written = control_append(folder, name, &record);
    ARRAY_FREE(&record);
    return written;
}

void control_take_members(const struct bytes *file, struct control_members *members)
{
    struct words rest = words_in(file);
    size_t first = members->count;
    for (struct words record; control_take_record(&rest, &record);) {
        struct control_member member;
        member.pid = words_number(&record);
        member.birth = words_number(&record);
        member.rank = words_number(&record);
        member.ranks = words_number(&record);
        member.left = words_number(&record);
        member.is_helper = words_number(&record);
        member.host = words_next(&record);
        member.output = words_next(&record);
        size_t i = first;
        while (i < members->count && members->at[i].pid != member.pid)
            i++;
        if (ARRAY_REACH(members, i))
            members->at[i] = member;
    }
}

/* One whose main thread alone has ended is a zombie too. */
int64_t control_birth(int64_t pid)
{
    char path[40];
    struct bytes text = {0};
    snprintf(path, sizeof path, "/proc/%lld/stat", (long long)pid);
    const char *stat = proc_read(path, &text);
    const char *start = proc_stat_field(stat, STAT_START);
    bool ended = *proc_stat_field(stat, STAT_STATE) == 'Z' &&
                 strtol(proc_stat_field(stat, STAT_THREADS), NULL, 10) <= 1;
    int64_t birth = *start && !ended ? strtoll(start, NULL, 10) : -1;
    ARRAY_FREE(&text);
    return birth;
}

bool control_member_is_alive(const struct control_member *member)
{
    return !member->left && member->birth == control_birth(member->pid);
}
