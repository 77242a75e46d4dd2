/* What makes one thread's samples fall due. Every source counts only time in user mode, so its
 * signal is raised while the thread runs its own code, and never interrupts a system call.
 *
 * A source holds no descriptor: a perf event lives by its mapping. So the program cannot close it
 * or run short of descriptors, and neither fork nor exec passes it on. For the collector, unless
 * said otherwise. All zeros is a closed source. */
#ifndef RANKTRACE_STACK_CPU_SOURCE_H
#define RANKTRACE_STACK_CPU_SOURCE_H

#include "core/records.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

/* It is ignored by default, so a late one kills nobody, whatever has become of the handler. It is
 * not queued, and hardly a program uses it. */
#define CPU_SIGNAL SIGURG

struct cpu_source {
    _Atomic(void *) signalling_event;
    atomic_int timer; /* the kernel's id + 1 */
    struct perf_event_mmap_page *leaf_event;
    size_t leaf_size; /* of its ring */
};

/* False with errno set. */
bool cpu_source_open(struct cpu_source *source, enum cpu_method method, int32_t tid,
                     int64_t period_ns);
void cpu_source_close(struct cpu_source *source);

/* Closes a source that sends signals. Any thread; async-signal-safe. */
void cpu_source_silence(struct cpu_source *source);

/* A timer stands still once its signal has been discarded. This sets it going again. */
void cpu_source_revive(struct cpu_source *source, int64_t period_ns);

/* The CPU time that passes between two samples. */
int64_t cpu_source_interval(enum cpu_method method, int64_t period_ns);

struct cpu_leaf {
    uint64_t pc;
    int64_t monotonic_ns, cpu_ns; /* the second counts from the opening */
};

/* The next sample of CPU_BY_PERF_LEAF. Adds those that the kernel dropped to `*lost`. */
bool cpu_source_read(struct cpu_source *source, struct cpu_leaf *leaf, int64_t *lost);

#endif
