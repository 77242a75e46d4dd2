/* Asks the kernel what another thread is blocked in. Any thread; it may change errno. */
#ifndef RANKTRACE_STACK_PYTHON_WAITS_H
#define RANKTRACE_STACK_PYTHON_WAITS_H

#include <stdint.h>

enum thread_wait {
    WAITS_FOR_NO_THREAD,   /* it runs, sleeps for a time, waits for a file, or cannot be asked */
    WAITS_FOR_SOME_THREAD, /* on a lock, a condition or a join, with no time limit */
    WAITS_FOR_CALLER       /* it joins the calling thread */
};

/* `pthread` is a pthread_t, and may be that of a thread that has ended. */
enum thread_wait thread_wait_of(uintptr_t pthread);

#endif
