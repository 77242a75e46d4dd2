/* Counts the rows that a trace will lack. The counts are in the spool's header, so they need no
 * room and outlast a kill. Any thread; no lock. */
#ifndef RANKTRACE_CORE_LOSSES_H
#define RANKTRACE_CORE_LOSSES_H

#include "core/tables.h"

/* clang-format off */
/* Spools store a cause's position in this list, so new causes go at the end. */
#define LOSS_CAUSES(L) \
    L(SPOOL_LIMIT,  "the spool reached its limit (RANKTRACE_MAX_SPOOL)") \
    L(SPOOL_FAILED, "the spool could not be written (RANKTRACE_SPOOL)") \
    L(STARTS_LOST,  "the spool took no more, and these starts of persistent requests may be receives too") \
    L(DROPPED,      "CUPTI dropped these records of kernels, copies or memsets for want of buffers (RANKTRACE_GPU_BUFFER)") \
    L(UNTIMED,      "CUPTI gave no valid times for them") \
    L(IN_FLIGHT,    "they had not finished when recording ended (RANKTRACE_GPU_WAIT)") \
    L(UNKNOWN,      "CUPTI gave records of a kind that this build cannot read, which may belong to any GPU table") \
    L(UNREPORTED,   "they were launched, but CUPTI never reported them") \
    L(SAMPLES,      "the GPU dropped this many samples") \
    L(DAMAGED,      "the spool is damaged, and other tables may lack rows too") \
    L(NO_SPOOL,     "the rank left no spool, so every table lacks its rows") \
    L(GRAPHS,       "CUPTI reported no work for some graph launches: its buffers on the GPU ran out (RANKTRACE_GPU_BUFFER), unless those graphs have no kernel, copy or memset") \
    L(EARLY,        "they came before CUDA or MPI started, and no more could wait in memory") \
    L(NCCL_UNTOLD,  "so many of NCCL's kernels ran whose operations are not known, one or more each: NCCL did not tell its profiler plugin, or their graph was updated") \
    L(SPOOL_MEMORY, "the spool is in memory, and had taken its share of it (RANKTRACE_SPOOL)") \
    L(UNSAVED,      "the spool's file system is written only once a second, and other tables may lack their last rows too") \
    L(CUT_SHORT,    "they were launched, but CUPTI had not handed them over when the rank died or its spool was read") \
    L(CPU_FULL,   "the samples came faster than they could be taken or collected (RANKTRACE_CPU_SAMPLING)") \
    L(CPU_DEAF,   "about so many samples were due from threads that blocked SIGURG, or while the program handled it") \
    L(CPU_UNSEEN, "about so many samples were due from new threads before the sampler found them") \
    L(SAMPLE_BUFFER, "the GPU's sample buffer overflowed (RANKTRACE_PC_BUFFER, RANKTRACE_PC_PERIOD)") \
    L(REPLAYED,        "they ran under the counters, where CUPTI gives no times; gpu/kernel_counters has their durations") \
    L(COUNTER_BUFFER,  "the counters' buffers overflowed (RANKTRACE_COUNTER_INTERVAL, RANKTRACE_GPU_BUFFER)") \
    L(GPU_BUSY,        "their kernels could not run alone, since earlier GPU work did not end in time") \
    L(COUNTERS_FAILED, "CUPTI gave no values for them")
/* clang-format on */

enum loss_cause {
#define L(name, text) LOSS_##name,
    LOSS_CAUSES(L)
#undef L
        LOSS_CAUSE_COUNT
};

const char *loss_cause_text(enum loss_cause cause);

/* `start` and `end` are readings of the local counter; a start of 0 means since recording began. */
void loss_add(enum table table, enum loss_cause cause, int64_t count, int64_t start, int64_t end);

#endif
