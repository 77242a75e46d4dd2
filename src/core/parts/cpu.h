/* Additions to the lists of tables, records, options and causes of loss. */
#ifndef RANKTRACE_CORE_PARTS_CPU_H
#define RANKTRACE_CORE_PARTS_CPU_H

#include "core/columns/cpu.h"
#include "core/records/cpu.h"

/* clang-format off */
#define CPU_TABLES(T) \
    T(cpu_samples,  "cpu/samples",  "What each thread did, on a CPU and off it (RANKTRACE_CPU_SAMPLING). The rows of a thread follow one another without overlap.") \
    T(cpu_sampling, "cpu/sampling", "How each thread was sampled, and at what rate. A thread has a new row whenever its method changes.")
#define CPU_RECORDS(R) R(cpu_begin) R(cpu_mark) R(cpu_end)
#define CPU_OPTIONS(O) \
    O(cpu_sampling, CPU_SAMPLING, RATE,     "", "off", \
      "How often to sample each thread's stack, in its CPU time: a rate up to 10kHz, or a period such as 5ms. on is 1kHz.") \
    O(cpu_method,   CPU_METHOD,   CHOICE,   "auto|timer", "auto", \
      "What triggers CPU samples. auto takes perf_event_open if it is permitted; timer takes a CPU-time timer, which is no faster than the kernel's tick.")
#define CPU_CAUSES(L) \
    L(CPU_FULL,   "the samples came faster than they could be taken or collected (RANKTRACE_CPU_SAMPLING)") \
    L(CPU_DEAF,   "about so many samples were due from threads that blocked SIGURG, or while the program handled it") \
    L(CPU_UNSEEN, "about so many samples were due from new threads before the sampler found them")
/* clang-format on */

enum { CPU_METHOD_AUTO, CPU_METHOD_TIMER };

#endif
