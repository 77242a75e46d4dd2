/* The options. This one definition gives the variables, the flags of `ranktrace run`, its --help
 * and the options page. Pure, but for reading the environment. */
#ifndef RANKTRACE_CORE_OPTIONS_H
#define RANKTRACE_CORE_OPTIONS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* clang-format off */
/* O(field, variable, kind, choices, default, meaning) */
#define OPTIONS(O) \
    O(output,       OUTPUT,       PATH,     "", "", \
      "The trace's path: %j is the job id, %p the program, %r the rank and %h the host that writes it, %% a percent sign. By default a name in the working folder that no earlier run has.") \
    O(spool,        SPOOL,        PATH,     "", "", \
      "The folder for the ranks' buffers, best on a local disk. By default $TMPDIR, else /tmp.") \
    O(max_spool,    MAX_SPOOL,    SIZE,     "", "8GiB", \
      "How much a rank may buffer. Past it, records are counted as lost.") \
    O(merge,        MERGE,        CHOICE,   "now|later", "now", \
      "When to write the trace. later aligns the clocks, keeps the buffers and prints the recover command.") \
    O(start,        START,        CHOICE,   "now|paused", "now", \
      "Whether recording begins with the job, or waits to be switched on.") \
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
      "The ranks that record CUDA calls, GPU work, PC samples and counters, such as 0,8-11. The others load no CUPTI.") \
    O(meta,         META,         PAIRS,    "", "", \
      "Keys and values of your own, for /metadata. The flag takes one pair and may be repeated; the variable takes several, between commas.") \
    O(clock,        CLOCK,        CHOICE,   "auto|tsc|monotonic", "auto", \
      "The local counter. auto takes the processor's if the kernel trusts it; monotonic takes every stamp from clock_gettime.") \
    O(init_timeout, INIT_TIMEOUT, DURATION, "", "30s", \
      "How long MPI_Init waits for the other ranks to show that they are traced too.") \
    O(mpi_queries,  MPI_QUERIES,  SWITCH,   "", "off", \
      "Whether to record the MPI calls that are purely local too, such as MPI_Comm_rank.") \
    O(gpu,          GPU,          SWITCH,   "", "on", \
      "Whether to record CUDA calls and GPU work.") \
    O(cuda_calls,   CUDA_CALLS,   CHOICE,   "default|all", "default", \
      "Which CUDA calls to record: those that do work or wait for it, or all, trivial queries included.") \
    O(cuda_exclude, CUDA_EXCLUDE, TEXT,     "", "", \
      "CUDA calls to leave out, with the calls that they make: names or patterns between commas, such as cudaEvent*,cudaFree.") \
    O(unified_memory, UNIFIED_MEMORY, SWITCH, "", "off", \
      "Whether to record the faults and migrations of managed memory.") \
    O(launch_times, LAUNCH_TIMES, SWITCH,   "", "off", \
      "Whether to record when each kernel was queued and submitted by the driver.") \
    O(nvtx,         NVTX,         SWITCH,   "", "on", \
      "Whether to record NVTX ranges, marks and names.") \
    O(nvtx_names,   NVTX_NAMES,   SIZE,     "", "256MiB", \
      "How much memory the different names of ranges and marks may take when the trace is written, for all ranks together. Past it, new names are abridged.") \
    O(nccl,         NCCL,         SWITCH,   "", "on", \
      "Whether to record NCCL operations.") \
    O(nccl_plugin,  NCCL_PLUGIN,  PATH,     "", "", \
      "Another NCCL profiler plugin, which gets its events too. ranktrace run takes it from NCCL_PROFILER_PLUGIN.") \
    O(pc_sampling,  PC_SAMPLING,  CHOICE,   "off|continuous|serialized", "off", \
      "PC samples with stall reasons, from one rank on each GPU. serialized runs that rank's kernels one at a time.") \
    O(gpu_buffer,   GPU_BUFFER,   SIZE,     "", "128MiB", \
      "How much memory CUPTI's records may take on the host, and on the GPU in each context.") \
    O(gpu_wait,     GPU_WAIT,     DURATION, "", "5s", \
      "How long MPI_Finalize, or an exit without it, waits for GPU work in flight before it counts that work as lost.") \
    O(cupti,        CUPTI,        PATH,     "", "", \
      "The libcupti to load. By default the one that the program has loaded, else the one that ranktrace was built with, else the loader's choice.") \
    O(stacks, STACKS, SWITCH, "", "off", \
      "Whether to record the whole call stack of MPI and CUDA calls, Python frames included. off keeps the call site alone.") \
    O(cpu_sampling, CPU_SAMPLING, RATE,     "", "off", \
      "How often to sample each thread's stack, in its CPU time: a rate up to 10kHz, or a period such as 5ms. on is 1kHz.") \
    O(cpu_method,   CPU_METHOD,   CHOICE,   "auto|timer", "auto", \
      "What triggers CPU samples. auto takes perf_event_open if it is permitted; timer takes a CPU-time timer, which is no faster than the kernel's tick.") \
    O(pc_period,    PC_PERIOD,    CHOICE,   "32|64|128|256|512|1024|2048|4096|8192|16384|32768|65536|131072|262144|524288|1048576", "16384", \
      "The cycles between two PC samples of a multiprocessor.") \
    O(pc_buffer,    PC_BUFFER,    SIZE,     "", "0", \
      "The buffer that the GPU writes PC samples to. 0 leaves it to CUPTI, which takes 512MiB.") \
    O(pc_scratch,   PC_SCRATCH,   SIZE,     "", "0", \
      "The buffer on the host that CUPTI decodes PC samples into. 0 leaves it to CUPTI, which takes 1MiB.") \
    O(pc_cubins,    PC_CUBINS,    SIZE,     "", "2GiB", \
      "How much room beside its spool a sampling rank may use for the cubins that the program loads. Samples in one that does not fit have no source lines.") \
    O(counters,         COUNTERS,         TEXT,     "", "", \
      "Metrics to sample over time, from one rank on each GPU: names or presets between commas, such as bandwidth,occupancy. ranktrace metrics lists them.") \
    O(counter_interval, COUNTER_INTERVAL, DURATION, "", "1ms", \
      "The length of those samples, from 10us to 100ms.") \
    O(kernel_counters,  KERNEL_COUNTERS,  TEXT,     "", "", \
      "Metrics to count per kernel, named likewise. A counted kernel runs alone, and is replayed if they need several passes.") \
    O(counted_kernels,  COUNTED_KERNELS,  TEXT,     "", "", \
      "Which kernels to count: parts of names or patterns between commas, such as gemm,stencil<*>. By default all but NCCL's.") \
    O(counted_launches, COUNTED_LAUNCHES, TEXT,     "", "3", \
      "Which launches of each of those to count: a number for the first so many, a span such as 10-12, or all.")
/* clang-format on */

/* A choice is its position in the list. */
enum { MERGE_NOW, MERGE_LATER };
enum { START_NOW, START_PAUSED };
enum { COUNTER_AUTO, COUNTER_TSC, COUNTER_MONOTONIC };
enum { CPU_METHOD_AUTO, CPU_METHOD_TIMER };
enum { CUDA_CALLS_DEFAULT, CUDA_CALLS_ALL };
enum { PC_SAMPLING_OFF, PC_SAMPLING_CONTINUOUS, PC_SAMPLING_SERIALIZED };

enum option_kind {
    OPTION_PATH,
    OPTION_TEXT,
    OPTION_PAIRS,
    OPTION_SIZE,
    OPTION_DURATION,
    OPTION_RATE,
    OPTION_CHOICE,
    OPTION_SWITCH
};
typedef char option_PATH_t[PATH_MAX];
typedef char option_TEXT_t[PATH_MAX];
typedef char option_PAIRS_t[PATH_MAX]; /* as pairs.h reads it */
typedef int64_t option_SIZE_t;         /* bytes */
typedef int64_t option_DURATION_t;     /* nanoseconds */
typedef int64_t option_RATE_t;         /* hertz; 0 is off */
typedef int64_t option_CHOICE_t;
typedef int64_t option_SWITCH_t;

struct options {
#define O(field, variable, kind, choices, preset, meaning) option_##kind##_t field;
    OPTIONS(O)
#undef O
};

struct option_definition {
    const char *name, *variable;
    enum option_kind kind;
    const char *choices, *preset, *meaning;
    size_t offset;
};

/* Ends with a NULL name. */
extern const struct option_definition option_definitions[];

/* Sets one option; an empty value means the default. A bad value is a failure (failure.h) that
 * names the choices, and changes nothing. */
bool option_parse(const struct option_definition *option, const char *value, struct options *into);

/* The nanoseconds in a time such as "10s", or -1. */
int64_t duration_parse(const char *text);

/* Looks up "pc-sampling" or "PC_SAMPLING". */
const struct option_definition *option_named(const char *name, size_t length);

/* The option that a misspelt name probably meant, or NULL. */
const struct option_definition *option_nearest(const char *name, size_t length);

/* Defaults, then the RANKTRACE_ variables. Each bad or unknown one is ignored and reported. */
void options_from_environment(struct options *into, void (*report)(const char *format, ...));

#endif
