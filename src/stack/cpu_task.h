/* What the kernel tells about the threads of this process. Any thread. */
#ifndef RANKTRACE_STACK_CPU_TASK_H
#define RANKTRACE_STACK_CPU_TASK_H

#include "core/array.h"

#include <time.h>

enum { TASK_NAME_SIZE = 17 };

/* How many threads there are, which is cheaper to learn than which. */
size_t task_count(void);
bool task_list(struct ids *tids);

/* The clock that runs while the thread is in user mode. */
clockid_t task_user_clock(int32_t tid);

/* The CPU time that the thread has used; -1 once it has ended. Async-signal-safe. */
int64_t task_cpu_ns(int32_t tid);

/* Its pthread_t, or 0. */
uintptr_t task_pthread(int32_t tid);

/* Leaves `name` as it is if the thread has ended. */
void task_name(int32_t tid, char name[static TASK_NAME_SIZE]);

struct task_wait {
    long call; /* the system call's number, or -1 for a page fault */
    uintptr_t arguments[6], sp, pc;
};

/* False if the thread is running or waits for a core. */
bool task_is_blocked(int32_t tid, struct task_wait *wait);

enum task_mask {
    MASK_OPEN, /* the signal would reach its handler at once, as far as that can be seen */
    MASK_CLOSED,
    /* Every signal is blocked, even the C library's own. As a rule that lasts a moment: the thread
     * is being born, is making another, or is taking a sample. */
    MASK_FULL
};

enum task_mask task_mask_for(int32_t tid, int signal);

#endif
