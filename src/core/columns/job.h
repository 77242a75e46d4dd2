/* The columns of the tables about the job and its recording. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_JOB_H
#define RANKTRACE_CORE_COLUMNS_JOB_H

/* clang-format off */
#define COLUMNS_ranks(C) OWNER_COLUMN(C) \
    C(host,                 TEXT, none, "The host's name; empty if the rank left no spool.") \
    C(pid,                  INT,  none, "The process id.") \
    C(complete,             FLAG, none, "1 if the rank reached MPI_Finalize, or exited in order without having used MPI.") \
    C(recorded_from,        TIME, none, "When recording began.") \
    C(recorded_until,       TIME, none, "When recording ended, or the rank's last known time.") \
    C(clock_error_ns,       LONG, none, "How far a host stamp of this rank can be from the cluster clock, given steady drift.") \
    C(gpu_clock_error_ns,   LONG, none, "The same for a GPU stamp; it includes clock_error_ns.") \
    C(clock,                TEXT, none, "The local counter: tsc or monotonic.") \
    C(program,              TEXT, none, "The path of the executable.") \
    C(mpi_library,          TEXT, none, "The first line of MPI_Get_library_version.") \
    C(cuda_driver_version,  INT,  none, "As cuDriverGetVersion gives it (13000 is 13.0), or 0 if unknown.") \
    C(cuda_runtime_version, INT,  none, "As cudaRuntimeGetVersion gives it, or 0 if unknown.") \
    C(cupti_version,        INT,  none, "As cuptiGetVersion gives it, or 0 if CUPTI was not started.") \
    C(process_name,         TEXT, none, "The kernel's name for the process when recording began.") \
    C(command,              TEXT, none, "The command line, quoted so that a shell reads back each argument exactly.") \
    C(launcher_rank,        INT,  none, "The rank that the launcher's variables gave the process, or -1.")

#define COLUMNS_threads(C) OWNER_COLUMN(C) \
    C(thread, INT,  none, "The thread's number within its rank, in order of first call; those that were only sampled come last.") \
    C(tid,    INT,  none, "The kernel's thread id.") \
    C(name,   TEXT, none, "The name that NVTX gave it, else the last that the kernel was seen to have for it.")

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

#define COLUMNS_windows(C) OWNER_COLUMN(C) \
    C(start,     TIME, none, "When the part was switched on.") \
    C(end,       TIME, none, "When it was switched off, or recording ended.") \
    C(part,      TEXT, none, "mpi, cuda (calls), gpu (their work), ranges, cpu, pc_sampling or counters.") \
    C(opened_by, TEXT, none, "start, if the window begins with the recording; otherwise what switched it on.") \
    C(closed_by, TEXT, none, "end, if it ends with the recording; paused, for the empty window of a part that began off; otherwise what switched it off.")

#define COLUMNS_notes(C) OWNER_COLUMN(C) \
    C(text, TEXT, none, "What is missing and why.")

#define COLUMNS_metadata(C) OWNER_COLUMN(C) \
    C(key,   TEXT, none, "The key.") \
    C(value, TEXT, none, "The value.")
/* clang-format on */

#endif
