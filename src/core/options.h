/* The options. This one definition gives the variables, the flags of `ranktrace run`, its --help
 * and the options page. Pure, but for reading the environment. */
#ifndef RANKTRACE_CORE_OPTIONS_H
#define RANKTRACE_CORE_OPTIONS_H

#include "core/parts/all.h"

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
    WINDOWS_OPTIONS(O) \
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
      "How long MPI_Finalize waits for GPU work in flight before it counts that work as lost.") \
    O(cupti,        CUPTI,        PATH,     "", "", \
      "The libcupti to load. By default the one that the program has loaded, else the one that ranktrace was built with, else the loader's choice.") \
    PART_OPTIONS(O)
/* clang-format on */

/* A choice is its position in the list. */
enum { MERGE_NOW, MERGE_LATER };
enum { START_NOW, START_PAUSED };
enum { COUNTER_AUTO, COUNTER_TSC, COUNTER_MONOTONIC };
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
