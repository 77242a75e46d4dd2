#include "stack/python_waits.h"

#include "stack/python_memory.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The functions that take a pthread_t would crash on a stale one. The C library keeps each thread's
 * id at the same distance from it, which our own thread shows. */
static pid_t id_of(uintptr_t pthread, pid_t own_id)
{
    enum { SEARCHED = 256 };
    struct python_watch watch = {0};
    struct python_reader reader = {.access = PYTHON_COPIED, .watch = &watch};
    pid_t id = 0;
    for (size_t at = 0; at < SEARCHED * sizeof id && !id && !reader.failed; at += sizeof id)
        if (python_int(&reader, (uintptr_t)pthread_self() + at) == own_id)
            id = python_int(&reader, pthread + at);
    python_watch_free(&watch);
    return id;
}

/* The system calls are made directly, since those of the C library are points of cancellation. */
static bool read_system_call(pid_t thread, char *text, size_t size)
{
    snprintf(text, size, "/proc/self/task/%d/syscall", (int)thread);
    long file = syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    long length = syscall(SYS_read, file, text, size - 1);
    syscall(SYS_close, file);
    text[length > 0 ? length : 0] = 0;
    return length > 0;
}

enum thread_wait thread_wait_of(uintptr_t pthread)
{
    pid_t own_id = (pid_t)syscall(SYS_gettid);
    pid_t id = id_of(pthread, own_id);
    char text[256];
    char *rest;
    if (id <= 0 || !read_system_call(id, text, sizeof text) || strtol(text, &rest, 10) != SYS_futex)
        return WAITS_FOR_NO_THREAD;

    enum { ADDRESS, OPERATION, VALUE, TIME_LIMIT, ARGUMENTS };
    unsigned long arguments[ARGUMENTS];
    for (int i = 0; i < ARGUMENTS; i++)
        arguments[i] = strtoul(rest, &rest, 16);
    int operation = (int)arguments[OPERATION] & FUTEX_CMD_MASK;
    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        return WAITS_FOR_NO_THREAD;
    /* A join waits on a word in the other thread's descriptor. */
    enum { DESCRIPTOR_SIZE = 1280 };
    if (arguments[ADDRESS] - (uintptr_t)pthread_self() < DESCRIPTOR_SIZE)
        return WAITS_FOR_CALLER;
    return arguments[TIME_LIMIT] ? WAITS_FOR_NO_THREAD : WAITS_FOR_SOME_THREAD;
}
