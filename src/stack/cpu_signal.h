/* The handler that takes a sample, and the inbox in which a thread's samples wait for the
 * collector. The handler takes no lock, allocates nothing and touches no lane, so it may interrupt
 * anything. These functions are for the collector. */
#ifndef RANKTRACE_STACK_CPU_SIGNAL_H
#define RANKTRACE_STACK_CPU_SIGNAL_H

#include "stack/cpu_source.h"
#include "stack/cpu_stack.h"

struct cpu_sample {
    int64_t time, cpu_ns; /* the local counter, and the thread's CPU clock */
    struct cpu_stack stack;
};

/* Never freed, since its thread goes on using it as a signal stack. It passes to another thread
 * when its own has ended. */
struct cpu_inbox {
    struct cpu_source source;
    atomic_bool open;
    /* The thread blocks the signal except while it waits, when it would be an EINTR. */
    atomic_bool interrupts;
    _Atomic int64_t lost;

    /* The rest is this module's. */
    struct cpu_inbox *next;
    atomic_int tid;
    _Atomic uint64_t written, read;
    uint8_t *signal_stack, *ring;
    int64_t rested_at_ns; /* the CPU time at which the thread can afford the next sample */
    struct cpu_sample taking;
};

/* Puts the handler in place, unless the program has one of its own. Says whether it is there. */
bool cpu_signal_claim(void);

/* Drops the signals that are pending on threads that block them. */
void cpu_signal_discard(void);

/* Gives the signal back as it was found. Also for the child of a fork. */
void cpu_signal_release(void);

/* The thread's inbox, empty and not open; NULL if memory has run out. */
struct cpu_inbox *cpu_inbox_of(int32_t tid);

/* Once its thread has ended. */
void cpu_inbox_return(struct cpu_inbox *inbox);

bool cpu_inbox_read(struct cpu_inbox *inbox, struct cpu_sample *sample);

#endif
