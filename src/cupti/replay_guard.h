/* Keeps the counting of a kernel from harming the job. The range profiler takes every kernel of its
 * context, waits for all earlier work, and between passes puts the GPU's memory back as it was. So
 * a counted launch has the process's GPU work to itself. Any thread of the program. */
#ifndef RANKTRACE_CUPTI_REPLAY_GUARD_H
#define RANKTRACE_CUPTI_REPLAY_GUARD_H

#include <stdbool.h>
#include <stddef.h>

/* A driver that cannot tell when a context is idle is a failure (core/failure.h). */
bool replay_guard_load(void);

/* Around each call that gives a GPU work or changes its memory. Waits for a counted launch. */
void replay_guard_enter(void);
void replay_guard_leave(void);

/* Between those two: shuts the other threads' calls out until the leave, and waits for the
 * context's work to end. That work may need what the program does next, so the wait is bounded. */
bool replay_guard_isolate(void *context);

/* Learns of a kernel that is launched or captured. False if it must never be counted, because it
 * waits for other ranks. */
bool replay_guard_admits(const char *symbol);

/* Learns that another process or a network card may write to this one's GPU memory. */
void replay_guard_memory_is_shared(void);

/* False with a failure once no kernel may be run in so many passes any more. */
bool replay_guard_allows(size_t passes);

#endif
