#include "stack/python_waits.h"

#include "stack/cpu_task.h"
#include "stack/python_memory.h"

#include <linux/futex.h>
#include <pthread.h>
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

enum thread_wait thread_wait_of(uintptr_t pthread)
{
    pid_t own_id = (pid_t)syscall(SYS_gettid);
    pid_t id = id_of(pthread, own_id);
    struct task_wait wait;
    if (id <= 0 || !task_is_blocked(id, &wait) || wait.call != SYS_futex)
        return WAITS_FOR_NO_THREAD;

    enum { ADDRESS, OPERATION, VALUE, TIME_LIMIT };
    int operation = (int)wait.arguments[OPERATION] & FUTEX_CMD_MASK;
    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        return WAITS_FOR_NO_THREAD;
    /* A join waits on a word in the other thread's descriptor. */
    enum { DESCRIPTOR_SIZE = 1280 };
    if (wait.arguments[ADDRESS] - (uintptr_t)pthread_self() < DESCRIPTOR_SIZE)
        return WAITS_FOR_CALLER;
    return wait.arguments[TIME_LIMIT] ? WAITS_FOR_NO_THREAD : WAITS_FOR_SOME_THREAD;
}
