/* CUPTI writes a record into the thread's buffer at each launch, copy and memset, on cache lines
 * that another thread cleared last. Asking for them one call ahead spares the launch that wait.
 * The place is reckoned and never read, so a wrong one does no harm. */
#ifndef RANKTRACE_CUPTI_RECORD_PREFETCH_H
#define RANKTRACE_CUPTI_RECORD_PREFETCH_H

#include "cupti/vendor.h"

#include <stdatomic.h>

enum work_record { KERNEL_RECORD, COPY_RECORD, MEMSET_RECORD, WORK_RECORDS };

/* About where the thread's next record goes. Set it when the thread is lent a buffer. */
extern _Thread_local uintptr_t record_prefetch_place;
extern atomic_uint record_prefetch_sizes[WORK_RECORDS];

/* Sizes differ between versions of CUPTI, so they are taken from its buffers. Any thread. */
void record_prefetch_learn(const CUpti_Activity *record, const CUpti_Activity *next);

/* After a call that gave the GPU such work. */
static inline void record_prefetch_after(enum work_record kind)
{
    enum { LINE = 64, FIRST_LINE = 2, LINES = 4 };
    uintptr_t place = record_prefetch_place +=
        atomic_load_explicit(&record_prefetch_sizes[kind], memory_order_relaxed);
#pragma GCC unroll 4
    for (uintptr_t line = FIRST_LINE; line < FIRST_LINE + LINES; line++) {
#ifdef __x86_64__ /* where the builtin asks for reading, unless the build names a processor */
        __asm__ volatile("prefetchw (%0)" : : "r"(place + line * LINE));
#else
        __builtin_prefetch((const void *)(place + line * LINE), 1);
#endif
    }
}

#endif
