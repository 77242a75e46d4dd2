/* The tables of a trace. This one definition gives the row structs, the HDF5 types, the column
 * descriptions stored in the file and the format page. To add a column, add its line and fill it.
 *
 * A column is C(name, kind, table it points to or none, meaning). Everything here is constant. */
#ifndef RANKTRACE_CORE_TABLES_H
#define RANKTRACE_CORE_TABLES_H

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
    K(RANK,  int32_t, "rank") \
    K(TIME,  int64_t, "time") \
    K(TEXT,  int32_t, "text") \
    K(ROW,   int32_t, "row") \
    K(EVENT, int64_t, "row")

/* Spools store a table's position in this list, so new tables go at the end. */
#define TABLES(T) \
    T(ranks,           "ranks",           "One row for each rank of the job.") \
    T(threads,         "threads",         "The threads that made a recorded call.") \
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
    T(gpu_devices,     "gpu/devices",     "The GPUs that did recorded work. Ranks that share a GPU share its row.") \
    T(gpu_streams,     "gpu/streams",     "The streams that did recorded work.") \
    T(gpu_kernels,     "gpu/kernels",     "Kernels that ran.") \
    T(gpu_copies,      "gpu/copies",      "Memory copies that a GPU made.") \
    T(gpu_memsets,     "gpu/memsets",     "Memory fills that a GPU made.") \
    T(gpu_pc_samples,  "gpu/pc_samples",  "PC samples, summed for each instruction and stall reason.") \
    T(gpu_pc_sampling, "gpu/pc_sampling", "Which rank sampled which GPU, and what became of the samples.") \
    T(mpi_windows,     "mpi/windows",     "One row for each window of the job.") \
    T(mpi_one_sided,   "mpi/one_sided",   "One-sided operations, at their origin.") \
    T(mpi_window_syncs, "mpi/window_syncs", "Calls that open, close or flush an epoch of a window.") \
    T(mpi_files,       "mpi/files",       "One row for each time that a file was opened.") \
    T(mpi_io,          "mpi/io",          "Reads and writes of MPI-IO.")

#define OWNER_COLUMN(C) \
    C(rank, RANK, none, "The rank in MPI_COMM_WORLD.")

#define SPAN_COLUMNS(C) OWNER_COLUMN(C) \
    C(thread,   INT,  none, "The thread's number within its rank; 0 is the one that started the recording.") \
    C(start,    TIME, none, "When it began.") \
    C(end,      TIME, none, "When it ended, or the rank's last known time if it never did.") \
    C(finished, FLAG, none, "0 if it never ended.")

#define OPERATION_COLUMNS(C) OWNER_COLUMN(C) \
    C(call, EVENT, mpi_calls, "The call that started the operation.") \
    C(done, EVENT, mpi_calls, "The call that completed it, or -1 if none was seen.")

#define MESSAGE_COLUMNS(C) OPERATION_COLUMNS(C) \
    C(comm, ROW,   mpi_comms, "The communicator, or -1 if its creation was not seen.")

#define GPU_WORK_COLUMNS(C) OWNER_COLUMN(C) \
    C(device, ROW,   gpu_devices, "The GPU.") \
    C(stream, ROW,   gpu_streams, "The stream.") \
    C(call,   EVENT, cuda_calls,  "The call that launched it, or -1 if none was recorded.") \
    C(start,  TIME,  none,        "When the GPU began it.") \
    C(end,    TIME,  none,        "When the GPU ended it.")

#define COLUMNS_ranks(C) OWNER_COLUMN(C) \
    C(host,                 TEXT, none, "The host's name; empty if the rank left no spool.") \
    C(pid,                  INT,  none, "The process id.") \
    C(complete,             FLAG, none, "1 if the rank reached MPI_Finalize.") \
    C(recorded_from,        TIME, none, "When recording began.") \
    C(recorded_until,       TIME, none, "When recording ended, or the rank's last known time.") \
    C(clock_error_ns,       LONG, none, "How far a host stamp of this rank can be from the cluster clock, given steady drift.") \
    C(gpu_clock_error_ns,   LONG, none, "The same for a GPU stamp; it includes clock_error_ns.") \
    C(clock,                TEXT, none, "The local counter: tsc or monotonic.") \
    C(program,              TEXT, none, "The path of the executable.") \
    C(mpi_library,          TEXT, none, "The first line of MPI_Get_library_version.") \
    C(cuda_driver_version,  INT,  none, "As cuDriverGetVersion gives it (13000 is 13.0), or 0 if unknown.") \
    C(cuda_runtime_version, INT,  none, "As cudaRuntimeGetVersion gives it, or 0 if unknown.") \
    C(cupti_version,        INT,  none, "As cuptiGetVersion gives it, or 0 if CUPTI was not started.")

#define COLUMNS_threads(C) OWNER_COLUMN(C) \
    C(thread, INT,  none, "The thread's number within its rank, in order of first call.") \
    C(tid,    INT,  none, "The kernel's thread id.") \
    C(name,   TEXT, none, "The thread's name at its first call.")

#define COLUMNS_clock(C) OWNER_COLUMN(C) \
    C(phase,         TEXT, none, "init or finalize.") \
    C(peer,          RANK, none, "The rank that it was measured against, or -1 for the rank that defines the cluster clock.") \
    C(round,         INT,  none, "The round of the alignment in which it was measured, from 1; 0 with no peer.") \
    C(exchanges,     INT,  none, "How many ping-pongs were made.") \
    C(round_trip_ns, LONG, none, "The shortest of them.") \
    C(counter,       LONG, none, "A reading of the rank's own counter.") \
    C(time,          TIME, none, "The cluster clock at that reading.") \
    C(error_ns,      LONG, none, "How far time can be from the truth, the peer's own error included.") \
    C(shared,        FLAG, none, "1 if rank and peer were found to read one counter, and so use one correction.")

#define COLUMNS_losses(C) OWNER_COLUMN(C) \
    C(start, TIME, none, "No row was lost for this cause before this time.") \
    C(end,   TIME, none, "No row was lost for this cause after this time.") \
    C(what,  TEXT, none, "The path of the table that lacks rows, such as mpi/calls.") \
    C(cause, TEXT, none, "Why they were lost.") \
    C(count, LONG, none, "How many rows were lost, or -1 if that cannot be known.")

#define COLUMNS_notes(C) OWNER_COLUMN(C) \
    C(text, TEXT, none, "What is missing and why.")

#define COLUMNS_stacks(C) \
    C(parent,   ROW,  stacks, "The caller, or -1.") \
    C(function, TEXT, none,   "The function, demangled; module+offset where the code has no symbols.") \
    C(file,     TEXT, none,   "The source file; empty without debug information.") \
    C(line,     INT,  none,   "The line, or 0.") \
    C(module,   TEXT, none,   "The executable or library.") \
    C(offset,   LONG, none,   "The address within the module, as addr2line takes it; -1 where the line is known.")

#define COLUMNS_ranges(C) SPAN_COLUMNS(C) \
    C(name, TEXT, none, "The range's name.")

#define COLUMNS_mpi_calls(C) SPAN_COLUMNS(C) \
    C(name,    TEXT, none,   "The function as named in C, such as MPI_Send; for a run of polls, the first one's.") \
    C(stack,   ROW,  stacks, "The call site, or -1.") \
    C(result,  TEXT, none,   "MPI_SUCCESS or the error class; empty if the call never ended.") \
    C(count,   LONG, none,   "1, or the number of calls in a run of fruitless polls.") \
    C(between, LONG, none,   "Nanoseconds of a run of polls that were spent outside MPI; otherwise 0.")

#define COLUMNS_mpi_polls(C) OWNER_COLUMN(C) \
    C(call,      EVENT, mpi_calls, "The run of polls.") \
    C(name,      TEXT,  none,      "The function that polled.") \
    C(stack,     ROW,   stacks,    "From where.") \
    C(count,     LONG,  none,      "How often, within the run.") \
    C(inside_ns, LONG,  none,      "The time spent in those calls.")

#define COLUMNS_mpi_sends(C) MESSAGE_COLUMNS(C) \
    C(peer,  RANK, none, "The receiver, or -1 if it is unknown or outside the job.") \
    C(tag,   INT,  none, "The tag.") \
    C(bytes, LONG, none, "The size of the data.") \
    C(seq,   LONG, none, "The message's number among those of its comm, sender, receiver and tag, from 0; -1 if it cannot be known.") \
    C(device_buffer, FLAG, none, "1 if the buffer was a GPU's memory, device or managed.")

#define COLUMNS_mpi_receives(C) MESSAGE_COLUMNS(C) \
    C(peer,  RANK,  none,      "The rank that really sent it, or -1 if it is unknown or outside the job.") \
    C(tag,   INT,   none,      "The tag that it really had, or -1 if unknown.") \
    C(bytes, LONG,  none,      "The size that really arrived, or -1 if its arrival was not seen or it was truncated.") \
    C(seq,   LONG,  none,      "As in mpi/sends.") \
    C(device_buffer, FLAG, none, "As in mpi/sends.") \
    C(probe, EVENT, mpi_calls, "The blocking probe that first saw the message, or -1.")

#define COLUMNS_mpi_collectives(C) MESSAGE_COLUMNS(C) \
    C(seq,            LONG, none, "The operation's number on its communicator, from 0; -1 if it cannot be known.") \
    C(root,           RANK, none, "The root, or -1 if there is none or this rank was not told.") \
    C(bytes_sent,     LONG, none, "The size of the data that this rank put in, its own block included.") \
    C(bytes_received, LONG, none, "The size of the data that this rank got out, its own block included.")

#define COLUMNS_mpi_comms(C) \
    C(size,           INT,   none,        "The number of ranks; for an intercommunicator, of its first group.") \
    C(name,           TEXT,  none,        "The name that MPI or the program gave it; may be empty.") \
    C(parent,         ROW,   mpi_comms,   "The communicator that it was made from, or -1.") \
    C(members,        EVENT, mpi_members, "The first of its size rows of members.") \
    C(remote_size,    INT,   none,        "The size of an intercommunicator's second group; otherwise 0.") \
    C(remote_members, EVENT, mpi_members, "The first row of that group, or -1.")

#define COLUMNS_mpi_members(C) \
    C(world_rank, RANK, none, "The member's rank in MPI_COMM_WORLD, or -1 for a process outside the job.")

#define COLUMNS_mpi_windows(C) \
    C(comm, ROW, mpi_comms, "The communicator that it was made on.")

#define COLUMNS_mpi_one_sided(C) OPERATION_COLUMNS(C) \
    C(window,         ROW,  mpi_windows, "The window, or -1 if its creation was not seen.") \
    C(target,         RANK, none,        "The rank whose memory it accessed, or -1 if that is unknown.") \
    C(bytes_sent,     LONG, none,        "The size of the data that went to the target.") \
    C(bytes_received, LONG, none,        "The size of the data that came from it.")

#define COLUMNS_mpi_window_syncs(C) OWNER_COLUMN(C) \
    C(call,   EVENT, mpi_calls,   "The call, whose name says what it did.") \
    C(window, ROW,   mpi_windows, "The window, or -1 if its creation was not seen.") \
    C(target, RANK,  none,        "The one rank that it concerned, or -1.")

#define COLUMNS_mpi_files(C) \
    C(comm, ROW,  mpi_comms, "The communicator that opened it.") \
    C(name, TEXT, none,      "The name that the program gave.")

#define COLUMNS_mpi_io(C) OPERATION_COLUMNS(C) \
    C(file,          ROW,  mpi_files, "The file, or -1 if its opening was not seen.") \
    C(bytes_written, LONG, none,      "The size of the data written.") \
    C(bytes_read,    LONG, none,      "The size that was really read, or -1 if the read was not seen to complete.")

#define COLUMNS_cuda_calls(C) SPAN_COLUMNS(C) \
    C(name,   TEXT, none,   "The function without version suffix, such as cudaLaunchKernel.") \
    C(stack,  ROW,  stacks, "The call site, or -1.") \
    C(result, TEXT, none,   "cudaSuccess, CUDA_SUCCESS or the error's name; empty if the call never ended.") \
    C(mpi_call, EVENT, mpi_calls, "The MPI call that it was made inside, or -1.")

#define COLUMNS_cuda_ipc(C) OWNER_COLUMN(C) \
    C(call,   EVENT, cuda_calls, "The call.") \
    C(handle, LONG,  none,       "A number that is equal on the exporter and on every importer; -1 for closing what was opened before recording began.") \
    C(bytes,  LONG,  none,       "The size of the allocation; 0 for an event, -1 if unknown.") \
    C(kind,   TEXT,  none,       "memory or event.") \
    C(action, TEXT,  none,       "get, open or close.")

#define COLUMNS_gpu_devices(C) \
    C(host,                TEXT, none, "The host's name.") \
    C(uuid,                TEXT, none, "As nvidia-smi prints it; empty if the driver would not say.") \
    C(name,                TEXT, none, "The product name.") \
    C(pci_bus_id,          TEXT, none, "Its PCI address.") \
    C(compute_major,       INT,  none, "The compute capability's first number.") \
    C(compute_minor,       INT,  none, "The compute capability's second number.") \
    C(multiprocessors,     INT,  none, "The number of multiprocessors.") \
    C(threads_per_sm,      INT,  none, "The most resident threads of a multiprocessor.") \
    C(registers_per_sm,    INT,  none, "The registers of a multiprocessor.") \
    C(shared_bytes_per_sm, INT,  none, "The shared memory of a multiprocessor.") \
    C(clock_khz,           INT,  none, "The peak core clock.") \
    C(l2_bytes,            LONG, none, "The size of the L2 cache.") \
    C(memory_bytes,        LONG, none, "The size of device memory.")

#define COLUMNS_gpu_streams(C) OWNER_COLUMN(C) \
    C(device,  ROW,  gpu_devices, "The GPU.") \
    C(context, LONG, none,        "CUPTI's id of the context, unique within the rank.") \
    C(id,      LONG, none,        "CUPTI's id of the stream.") \
    C(name,    TEXT, none,        "The stream's name; may be empty.")

#define COLUMNS_gpu_kernels(C) GPU_WORK_COLUMNS(C) \
    C(name,                   TEXT, none, "The kernel, demangled.") \
    C(grid_x,                 INT,  none, "Blocks in x.") \
    C(grid_y,                 INT,  none, "Blocks in y.") \
    C(grid_z,                 INT,  none, "Blocks in z.") \
    C(block_x,                INT,  none, "Threads of a block in x.") \
    C(block_y,                INT,  none, "Threads of a block in y.") \
    C(block_z,                INT,  none, "Threads of a block in z.") \
    C(registers,              INT,  none, "Registers of a thread.") \
    C(static_shared_bytes,    INT,  none, "Static shared memory of a block.") \
    C(dynamic_shared_bytes,   INT,  none, "Dynamic shared memory of a block.") \
    C(local_bytes_per_thread, INT,  none, "Local memory reserved for a thread, as CUPTI reports it: 0 for a kernel that fits the context's own stack.") \
    C(local_bytes_total,      LONG, none, "Local memory reserved for the whole launch.")

#define COLUMNS_gpu_copies(C) GPU_WORK_COLUMNS(C) \
    C(kind,  TEXT, none, "From where to where, such as host_to_device, device_to_device or peer_to_peer.") \
    C(bytes, LONG, none, "The size of the copy.")

#define COLUMNS_gpu_memsets(C) GPU_WORK_COLUMNS(C) \
    C(bytes, LONG, none, "The size of the fill.") \
    C(value, LONG, none, "The value written.")

#define COLUMNS_gpu_pc_samples(C) OWNER_COLUMN(C) \
    C(device,     ROW,  gpu_devices, "The GPU.") \
    C(function,   TEXT, none,        "The function, demangled.") \
    C(pc_offset,  LONG, none,        "The instruction's offset within the function.") \
    C(stall,      TEXT, none,        "The warp's state, such as long_scoreboard; selected means that it issued an instruction.") \
    C(count,      LONG, none,        "The number of samples. Each sample is in one row.") \
    C(not_issued, LONG, none,        "Those of count that were taken in a cycle in which the scheduler issued nothing.") \
    C(file,       TEXT, none,        "The source file; empty where it is not known.") \
    C(line,       INT,  none,        "The line, or 0.")

#define COLUMNS_gpu_pc_sampling(C) OWNER_COLUMN(C) \
    C(device,        ROW,  gpu_devices, "The GPU.") \
    C(mode,          TEXT, none,        "continuous or serialized.") \
    C(period_cycles, LONG, none,        "Cycles between two samples of a multiprocessor.") \
    C(total,         LONG, none,        "All samples taken, the next two included.") \
    C(dropped,       LONG, none,        "Samples that the hardware dropped.") \
    C(non_user,      LONG, none,        "Samples in code that is not the program's, which have no rows.")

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
