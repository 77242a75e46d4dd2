/* Additions to the lists of tables, records, options and causes of loss. */
#ifndef RANKTRACE_CORE_PARTS_CPU_H
#define RANKTRACE_CORE_PARTS_CPU_H

#include "core/columns/cpu.h"

/* clang-format off */
#define CPU_TABLES(T) \
    T(cpu_samples,  "cpu/samples",  "What each thread did, on a CPU and off it (RANKTRACE_CPU_SAMPLING). The rows of a thread follow one another without overlap.") \
    T(cpu_sampling, "cpu/sampling", "How each thread was sampled, and at what rate. A thread has a new row whenever its method changes.")
#define CPU_RECORDS(R)
#define CPU_OPTIONS(O)
#define CPU_CAUSES(L)
/* clang-format on */

#endif
