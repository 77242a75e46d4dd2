#include "stack/cpu_task.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TASKS "/proc/self/task"

/* The kernel's encoding of a thread's clocks, which pthread_getcpuclockid uses too. */
enum { CLOCK_OF_THREAD = 4, USER_TIME = 1, SCHEDULED_TIME = 2 };

static clockid_t clock_of(int32_t tid, unsigned which)
{
    return (clockid_t)(~(unsigned)tid << 3 | CLOCK_OF_THREAD | which);
}

clockid_t task_user_clock(int32_t tid)
{
    return clock_of(tid, USER_TIME);
}

int64_t task_cpu_ns(int32_t tid)
{
    struct timespec used;
    if (syscall(SYS_clock_gettime, clock_of(tid, SCHEDULED_TIME), &used) != 0)
        return -1;
    return used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
}

/* The C library keeps each thread's list of robust mutexes at the same distance from it. */
uintptr_t task_pthread(int32_t tid)
{
    uintptr_t own = 0;
    uintptr_t other = 0;
    size_t size;
    syscall(SYS_get_robust_list, 0, &own, &size);
    syscall(SYS_get_robust_list, tid, &other, &size);
    return own && other ? other - own + (uintptr_t)pthread_self() : 0;
}

size_t task_count(void)
{
    struct stat tasks;
    return stat(TASKS, &tasks) == 0 && tasks.st_nlink > 2 ? tasks.st_nlink - 2 : 0;
}

bool task_list(struct ids *tids)
{
    tids->count = 0;
    DIR *tasks = opendir(TASKS);
    if (!tasks)
        return false;
    bool whole = true;
    for (const struct dirent *entry; whole && (entry = readdir(tasks));)
        if (entry->d_name[0] != '.')
            whole = ARRAY_PUSH(tids, (int32_t)strtol(entry->d_name, NULL, 10));
    closedir(tasks);
    return whole;
}

/* The system calls are made directly, since those of the C library are points of cancellation. */
static size_t read_about(int32_t tid, const char *file, char *text, size_t room)
{
    char path[48];
    snprintf(path, sizeof path, TASKS "/%d/%s", tid, file);
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = fd < 0 ? 0 : syscall(SYS_read, fd, text, room - 1);
    if (fd >= 0)
        syscall(SYS_close, fd);
    size_t size = length > 0 ? (size_t)length : 0;
    text[size] = 0;
    return size;
}

void task_name(int32_t tid, char name[static TASK_NAME_SIZE])
{
    char line[TASK_NAME_SIZE];
    size_t size = read_about(tid, "comm", line, sizeof line);
    if (size == 0)
        return;
    line[size - 1] = 0; /* the newline */
    memcpy(name, line, size);
}

/* The line is "running", or the call's number, its arguments if there is one, sp and pc. */
bool task_is_blocked(int32_t tid, struct task_wait *wait)
{
    char line[256];
    read_about(tid, "syscall", line, sizeof line);
    char *at;
    *wait = (struct task_wait){.call = strtol(line, &at, 10)};
    for (size_t i = 0; *at == ' ' && i < COUNT_OF(wait->arguments) + 2; i++) {
        wait->sp = wait->pc;
        wait->pc = strtoull(at, &at, 16);
        if (i < COUNT_OF(wait->arguments))
            wait->arguments[i] = wait->pc;
    }
    return wait->pc != 0;
}

/* These calls put another mask in place while they wait, which hides the thread's own. */
static bool hides_mask(const struct task_wait *wait)
{
    switch (wait->call) {
    case SYS_ppoll:
        return wait->arguments[3];
#ifdef SYS_epoll_pwait2
    case SYS_epoll_pwait2:
#endif
    case SYS_epoll_pwait:
        return wait->arguments[4];
    case SYS_pselect6:
        return wait->arguments[5];
    default:
        return wait->call == SYS_rt_sigtimedwait || wait->call == SYS_rt_sigsuspend;
    }
}

enum task_mask task_mask_for(int32_t tid, int signal)
{
    enum { CANCEL_SIGNAL = 32 };
    static const char key[] = "\nSigBlk:";
    char status[4096];
    read_about(tid, "status", status, sizeof status);
    const char *line = strstr(status, key);
    uint64_t blocked = line ? strtoull(line + strlen(key), NULL, 16) : 0;
    if (blocked >> (signal - 1) & 1)
        return blocked >> (CANCEL_SIGNAL - 1) & 1 ? MASK_FULL : MASK_CLOSED;
    struct task_wait wait;
    return task_is_blocked(tid, &wait) && hides_mask(&wait) ? MASK_CLOSED : MASK_OPEN;
}
