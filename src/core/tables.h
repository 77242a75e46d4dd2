/* The tables of a trace. This one definition gives the row structs, the HDF5 types, the column
 * descriptions stored in the file and the format page. To add a column, add its line in columns/
 * and fill it.
 *
 * A column is C(name, kind, table it points to or none, meaning). Everything here is constant. */
#ifndef RANKTRACE_CORE_TABLES_H
#define RANKTRACE_CORE_TABLES_H

#include "core/columns/counters.h"
#include "core/columns/cpu.h"
#include "core/columns/cuda.h"
#include "core/columns/gpu.h"
#include "core/columns/ipc.h"
#include "core/columns/job.h"
#include "core/columns/mpi.h"
#include "core/columns/nccl.h"
#include "core/columns/ranges.h"
#include "core/columns/samples.h"
#include "core/columns/stacks.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TRACE_FORMAT_VERSION = 1 };

/* clang-format off */

/* Kind, C type, and the word for it in the file's `column_types` attribute. */
#define COLUMN_KINDS(K) \
    K(FLAG,  int8_t,  "flag") \
    K(INT,   int32_t, "number") \
    K(LONG,  int64_t, "number") \
    K(REAL,  float,   "number") \
    K(DOUBLE, double, "number") \
    K(RANK,  int32_t, "rank") \
    K(TIME,  int64_t, "time") \
    K(TEXT,  int32_t, "text") \
    K(ROW,   int32_t, "row") \
    K(EVENT, int64_t, "row")

/* Spools store a table's position in this list, so new tables go at the end. */
#define TABLES(T) \
    T(ranks,           "ranks",           "One row for each rank of the job.") \
    T(threads,         "threads",         "The threads that made a recorded call or were sampled.") \
    T(clock,           "clock",           "The measurements that each rank's clock correction was made from.") \
    T(losses,          "losses",          "Rows that should be in the trace and are not. An empty table promises that nothing was lost while the ranks recorded.") \
    T(notes,           "notes",           "What was asked for and not recorded, and why.") \
    T(stacks,          "stacks",          "A calling-context tree. A parent comes before its children.") \
    T(ranges,          "ranges",          "Named spans of a thread's time (NVTX ranges).") \
    T(mpi_calls,       "mpi/calls",       "MPI calls. A run of fruitless polls is one row.") \
    T(mpi_polls,       "mpi/polls",       "What a run of polls was made of, for runs that polled from more than one place.") \
    T(mpi_sends,       "mpi/sends",       "Messages sent. A send and its receive agree in comm, sender, receiver, tag and seq.") \
    T(mpi_receives,    "mpi/receives",    "Messages received.") \
    T(mpi_collectives, "mpi/collectives", "Each rank's part in a collective operation. The parts of one operation agree in comm and seq.") \
    T(mpi_comms,       "mpi/comms",       "One row for each communicator of the job.") \
    T(mpi_members,     "mpi/members",     "The ranks of communicators, in each communicator's own order. Equal groups are stored once.") \
    T(cuda_calls,      "cuda/calls",      "CUDA runtime and driver calls. A driver call inside a recorded call is left out.") \
    T(cuda_ipc,        "cuda/ipc",        "Successful calls that export, open or close a CUDA IPC handle.") \
    T(gpu_devices,     "gpu/devices",     "The GPUs that were used. Ranks that share a GPU share its row.") \
    T(gpu_streams,     "gpu/streams",     "The streams that were made, named or used.") \
    T(gpu_kernels,     "gpu/kernels",     "Kernels that ran.") \
    T(gpu_copies,      "gpu/copies",      "Memory copies that a GPU made.") \
    T(gpu_memsets,     "gpu/memsets",     "Memory fills that a GPU made.") \
    T(gpu_pc_samples,  "gpu/pc_samples",  "PC samples, summed for each instruction and stall reason.") \
    T(gpu_pc_sampling, "gpu/pc_sampling", "Which rank sampled which GPU, and what became of the samples.") \
    T(mpi_windows,     "mpi/windows",     "One row for each window of the job.") \
    T(mpi_one_sided,   "mpi/one_sided",   "One-sided operations, at their origin.") \
    T(mpi_window_syncs, "mpi/window_syncs", "Calls that open, close or flush an epoch of a window.") \
    T(mpi_files,       "mpi/files",       "One row for each time that a file was opened.") \
    T(mpi_io,          "mpi/io",          "Reads and writes of MPI-IO.") \
    T(metadata,           "metadata",           "The batch job's id, name and nodes, under the names of its variables, and the user's own keys and values (RANKTRACE_META).") \
    T(cuda_launches,      "cuda/launches",      "The arguments of calls that launch a kernel, a graph or a host function.") \
    T(cuda_copies,        "cuda/copies",        "The arguments of calls that copy or prefetch. A batch has a row for each copy.") \
    T(cuda_memsets,       "cuda/memsets",       "The arguments of calls that fill memory.") \
    T(cuda_allocations,   "cuda/allocations",   "Calls that allocate, register, map or import memory, and what became of it.") \
    T(cuda_frees,         "cuda/frees",         "Calls that give memory up.") \
    T(cuda_event_records, "cuda/event_records", "Successful calls that record an event.") \
    T(cuda_waits,         "cuda/waits",         "Calls that make the host or a stream wait, and what for.") \
    T(gpu_contexts,       "gpu/contexts",       "The contexts that were made, destroyed or used.") \
    T(gpu_unified_memory, "gpu/unified_memory", "Faults and migrations of managed memory (RANKTRACE_UNIFIED_MEMORY).") \
    T(gpu_overhead,       "gpu/overhead",       "Time that CUPTI, the driver or ranktrace spent on work of their own.") \
    T(marks, "marks", "Named moments of a thread (NVTX marks).") \
    T(nccl_comms,      "nccl/comms",      "One row for each NCCL communicator of the job.") \
    T(nccl_members,    "nccl/members",    "The members of NCCL communicators that are ranks of the job, by comm and comm_rank.") \
    T(nccl_operations, "nccl/operations", "Each rank's part in a NCCL collective, and its sends and receives. The parts of a collective agree in comm and seq; a send and its receive agree in comm, sender, receiver and seq.") \
    T(cuda_ipc_links, "cuda/ipc_links", "From exporter to importer: a row for each time that a rank opened an IPC handle.") \
    T(windows,         "windows",         "When each part of the recording was on. A call belongs to the window that it began in, and what lies outside all windows is no loss.") \
    T(cpu_samples,  "cpu/samples",  "What each thread did, on a CPU and off it (RANKTRACE_CPU_SAMPLING). The rows of a thread follow one another without overlap.") \
    T(cpu_sampling, "cpu/sampling", "How each thread was sampled, and at what rate. A thread has a new row whenever its method changes.") \
    T(gpu_cubins,      "gpu/cubins",      "The GPU binaries that have PC samples, each once for the job. `ranktrace cubins` extracts them.") \
    T(gpu_cubin_words, "gpu/cubin_words", "The contents of the cubins, one after another.") \
    T(gpu_metrics,         "gpu/metrics",         "Which rank collected which metrics on which GPU.") \
    T(gpu_counter_samples, "gpu/counter_samples", "Metrics over time (RANKTRACE_COUNTERS): a row for each sample and metric.") \
    T(gpu_kernel_counters, "gpu/kernel_counters", "Metrics per kernel (RANKTRACE_KERNEL_COUNTERS): a row for each counted launch and metric. These kernels have no row in gpu/kernels.")

#define OWNER_COLUMN(C) \
    C(rank, RANK, none, "The rank in MPI_COMM_WORLD.")

#define SPAN_COLUMNS(C) OWNER_COLUMN(C) \
    C(thread,   INT,  none, "The thread's number within its rank; 0 is the one that started the recording.") \
    C(start,    TIME, none, "When it began.") \
    C(end,      TIME, none, "When it ended, or the rank's last known time if it never did.") \
    C(finished, FLAG, none, "0 if it never ended.")

/* clang-format on */

enum column_kind {
#define K(kind, type, word) COLUMN_##kind,
    COLUMN_KINDS(K)
#undef K
};

#define K(kind, type, word) typedef type column_##kind##_t;
COLUMN_KINDS(K)
#undef K

enum table {
#define T(name, path, meaning) TABLE_##name,
    TABLES(T)
#undef T
        TABLE_COUNT,
    TABLE_none = TABLE_COUNT
};

/* struct mpi_calls_row and the like. Packed, because these bytes are the file's. */
#define C(name, kind, target, meaning) column_##kind##_t name;
#define T(name, path, meaning)                                                                     \
    struct __attribute__((packed)) name##_row {                                                    \
        COLUMNS_##name(C)                                                                          \
    };
TABLES(T)
#undef T
#undef C

struct column {
    const char *name;
    enum column_kind kind;
    enum table target;
    size_t offset, size;
    const char *meaning;
};

struct table_layout {
    const char *path, *meaning;
    size_t row_size, column_count;
    const struct column *columns;
};

const struct table_layout *table_layout(enum table table);

/* NULL if the table has no column of that name. */
const struct column *table_column(enum table table, const char *name);

/* "time", "text", "row:mpi/calls" and so on. */
void column_type_name(const struct column *column, char *text, size_t size);

#endif
