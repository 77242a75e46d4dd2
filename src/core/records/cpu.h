/* The records of CPU sampling, which one lane holds for all threads. core/records.h gives the
 * notation. */
#ifndef RANKTRACE_CORE_RECORDS_CPU_H
#define RANKTRACE_CORE_RECORDS_CPU_H

/* clang-format off */
/* A thread is followed from `since` on, or its method changes. `longest` is the most CPU time that
 * one sample may stand for, and `interval` what it stands for otherwise, in nanoseconds. */
#define RECORD_cpu_begin(F) F(TIME, time) F(UNSIGNED, tid) F(PAST, since) F(UNSIGNED, method) F(UNSIGNED, rate) \
                            F(UNSIGNED, interval) F(UNSIGNED, longest) F(UNSIGNED, name)
/* What a thread was doing at a moment, and the nanoseconds of CPU time since its last mark. */
#define RECORD_cpu_mark(F)  F(UNSIGNED, tid) F(PAST, time) F(UNSIGNED, cpu) F(UNSIGNED, state) F(UNSIGNED, frame)
#define RECORD_cpu_end(F)   F(TIME, time) F(UNSIGNED, tid) F(UNSIGNED, exited) F(UNSIGNED, name)
/* clang-format on */

enum cpu_method { CPU_BY_NOTHING, CPU_BY_PERF, CPU_BY_TIMER, CPU_BY_PERF_LEAF, CPU_METHODS };

/* A mark is one of the first three. */
enum cpu_state { CPU_SAMPLED, CPU_UNSAMPLED, CPU_BLOCKED, CPU_OFF, CPU_STATES };

#endif
