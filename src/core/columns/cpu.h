/* The columns of the tables of CPU samples. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_CPU_H
#define RANKTRACE_CORE_COLUMNS_CPU_H

/* clang-format off */
#define COLUMNS_cpu_samples(C) OWNER_COLUMN(C) \
    C(thread, INT,  none,   "The thread's number within its rank, as in /threads.") \
    C(start,  TIME, none,   "When the time that the row stands for began.") \
    C(end,    TIME, none,   "When it ended. A sample was taken at this moment.") \
    C(stack,  ROW,  stacks, "The sample's stack. In other rows that of the recorded call that most of the row lay in, else where the thread was seen to be blocked, else -1.") \
    C(on_cpu, FLAG, none,   "1 if the thread was running.") \
    C(state,  TEXT, none,   "sampled; unsampled (running, as a rule in the kernel); blocked; or off (waiting for a core, or blocked too briefly to be seen).")

#define COLUMNS_cpu_sampling(C) OWNER_COLUMN(C) \
    C(thread,       INT,  none, "The thread's number within its rank, as in /threads.") \
    C(start,        TIME, none, "When this method began.") \
    C(end,          TIME, none, "When it ended.") \
    C(method,       TEXT, none, "perf; timer; perf_leaf (without a signal, so only the innermost frame); or none.") \
    C(rate_asked,   REAL, none, "Samples a second of CPU time, as RANKTRACE_CPU_SAMPLING asked.") \
    C(rate_reached, REAL, none, "samples over cpu_ns, in the same unit; 0 if the thread never ran.") \
    C(samples,      LONG, none, "Its rows of /cpu/samples in the state sampled.") \
    C(cpu_ns,       LONG, none, "The CPU time that the thread used, in the kernel too.")
/* clang-format on */

#endif
