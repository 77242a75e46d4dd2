/* Additions to the list of options. schedule.h and chosen_parts.h read the texts. */
#ifndef RANKTRACE_CORE_PARTS_WINDOWS_H
#define RANKTRACE_CORE_PARTS_WINDOWS_H

/* clang-format off */
#define WINDOWS_OPTIONS(O) \
    O(delay,            DELAY,            DURATION, "", "0s", \
      "How long after MPI_Init the first window opens. Without MPI it counts from CUDA's start.") \
    O(duration,         DURATION,         TEXT,     "TIME", "", \
      "How long a window stays open. By default until the job ends.") \
    O(iterations,       ITERATIONS,       TEXT,     "COUNT|FIRST-LAST", "", \
      "The iterations to record, numbered from 0: a span such as 100-109 or 100-, or a number for the first so many after the warm-up.") \
    O(iteration_marker, ITERATION_MARKER, TEXT,     "NAME", "", \
      "What begins an iteration: an MPI function, or an NVTX range or mark, whose name may end in *. By default ranktrace_next_iteration().") \
    O(warmup,           WARMUP,           TEXT,     "COUNT|TIME", "", \
      "The iterations or the time before each window in which the GPU's recorders already run, and nothing is kept.") \
    O(every,            EVERY,            TEXT,     "COUNT|TIME", "", \
      "The iterations or the time from the opening of one window to that of the next.") \
    O(repeat,           REPEAT,           TEXT,     "COUNT", "", \
      "How many windows there are. By default one, or with --every no limit. Without --every, the wait for the first is repeated too.") \
    O(parts,            PARTS,            TEXT,     "PART,...", "all", \
      "What to record: all, or some of mpi, cuda (calls), gpu (their work), ranges, cpu, pc_sampling and counters. The last three also need their own options.") \
    O(gpu_ranks,        GPU_RANKS,        TEXT,     "RANK,...", "all", \
      "The ranks that record CUDA calls, GPU work, PC samples and counters, such as 0,8-11. The others load no CUPTI.")
/* clang-format on */

#endif
