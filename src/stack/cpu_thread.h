/* Follows one thread of the program: chooses how it is sampled, and writes its samples, its waits
 * and the CPU time in between as marks (core/records/cpu.h). For the collector. */
#ifndef RANKTRACE_STACK_CPU_THREAD_H
#define RANKTRACE_STACK_CPU_THREAD_H

#include "core/lane.h"
#include "stack/cpu_signal.h"
#include "stack/cpu_task.h"

/* What all threads have in common. */
struct cpu_round {
    int64_t rate, period_ns;
    bool use_perf;
    bool has_signal; /* the handler is ours */
    /* This round and the start, which give the counter's rate. */
    struct clock_pair now, before;
    bool renew; /* once a second: write down what would otherwise wait for a change */
    const _Atomic int64_t *closed; /* the counter when the window closed; INT64_MAX until then */
};

/* The time, or the window's end if that is earlier. */
int64_t cpu_round_clip(const struct cpu_round *round, int64_t time);

/* The local counter, and a thread's CPU clock. */
struct cpu_moment {
    int64_t time, cpu_ns;
};

struct cpu_thread {
    int32_t tid;
    char name[TASK_NAME_SIZE];
    struct cpu_inbox *inbox; /* NULL for a thread that is only counted */
    enum cpu_method method;
    bool by_signal; /* what the method was chosen for */
    int doubts;     /* looks in a row at a mask that did not suit the method */
    int64_t interval_ns;
    int64_t first_cpu_ns, settled_cpu_ns; /* the second: at the last mark that was not a wait */
    int64_t leaf_cpu_ns, deaf_ns;
    struct cpu_moment began, marked, seen;
    bool blocked; /* as of `seen` */
    bool busy;    /* it ran for nearly all of the last round */
    uint32_t blocked_frame;
};

/* `is_new` says that the thread was made after sampling began, so all its CPU time counts. False
 * if it has ended. */
bool cpu_thread_begin(struct cpu_thread *thread, const struct cpu_round *round, int32_t tid,
                      bool is_new);

/* False once the thread has ended; its part is then written and its source closed. */
bool cpu_thread_follow(struct cpu_thread *thread, const struct cpu_round *round);

/* After cpu_thread_follow: if the thread has begun to wait, takes its stack. */
void cpu_thread_look_for_wait(struct cpu_thread *thread, const struct cpu_round *round);

/* For a thread that lives on. */
void cpu_thread_end(struct cpu_thread *thread, const struct cpu_round *round);

#endif
