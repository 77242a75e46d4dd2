/* Which call each thread is in and what that call waits for, whether or not it is being recorded. A
 * thread notes this in a few plain stores, without a time; `ranktrace status` is answered by a
 * thread of ours that reads the notes while they may be changing. */
#ifndef RANKTRACE_CORE_WHEREABOUTS_H
#define RANKTRACE_CORE_WHEREABOUTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* MPI may call CUDA, so each has a note of its own. */
enum call_layer { LAYER_MPI, LAYER_CUDA, CALL_LAYERS };

struct callee;

struct call_note {
    const struct callee *callee; /* of the open or else the last call */
    uintptr_t caller;            /* MPI: the return address. CUDA: the site */
    uint32_t finished, fruitless;
    bool inside;
    uint8_t awaits; /* enum awaited_kind */
};

enum awaited_kind {
    AWAITS_UNKNOWN,
    AWAITS_RECEIVE,
    AWAITS_SEND,
    AWAITS_EXCHANGE, /* a receive and a send */
    AWAITS_COLLECTIVE,
    AWAITS_ALL_REQUESTS,
    AWAITS_ANY_REQUEST,
    AWAITS_FINALIZE
};

/* The arguments of the MPI call. Its kind says which of these count. */
struct awaited {
    int64_t comm;
    int32_t source, receive_tag, dest, send_tag;
    const void *requests; /* the program's array */
    int32_t request_count;
    bool in_fortran;
};

struct whereabouts {
    struct call_note calls[CALL_LAYERS];
    struct awaited awaited;
    bool listed;
};

extern _Thread_local struct whereabouts this_whereabouts __attribute__((tls_model("initial-exec")));

/* What the looks have shown of a note. The times are of clock_monotonic_ns. */
struct call_history {
    struct call_note seen;
    int64_t moved;         /* the look at which it last differed */
    int64_t polling_since; /* the first look of a row that found only fruitless polls, or 0 */
    int64_t polled;        /* the latest of them */
};

struct listed_thread {
    struct listed_thread *next;
    const volatile struct whereabouts *notes;
    int32_t tid;
    struct call_history history[CALL_LAYERS];
};

/* Keeps errno. */
void whereabouts_list_thread(void);

static inline __attribute__((always_inline)) void whereabouts_enter(enum call_layer layer,
                                                                    const struct callee *callee,
                                                                    uintptr_t caller,
                                                                    enum awaited_kind awaits)
{
    if (__builtin_expect(!this_whereabouts.listed, 0))
        whereabouts_list_thread();
    this_whereabouts.calls[layer].callee = callee;
    this_whereabouts.calls[layer].caller = caller;
    this_whereabouts.calls[layer].inside = true;
    this_whereabouts.calls[layer].awaits = awaits;
}

static inline __attribute__((always_inline)) void whereabouts_leave(enum call_layer layer)
{
    this_whereabouts.calls[layer].inside = false;
    this_whereabouts.calls[layer].finished++;
}

/* For a poll that found nothing. */
static inline __attribute__((always_inline)) void whereabouts_leave_fruitless(enum call_layer layer)
{
    this_whereabouts.calls[layer].inside = false;
    this_whereabouts.calls[layer].fruitless++;
}

/* Brings every thread's history up to date. `visit`, unless it is NULL, is then called for each
 * thread, none of which can begin or end meanwhile. For one thread of ours. */
void whereabouts_look(void (*visit)(const struct listed_thread *thread, void *context),
                      void *context);

/* In the child of a fork. */
void whereabouts_disown(void);

#endif
