/* The columns of the tables under /mpi. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_MPI_H
#define RANKTRACE_CORE_COLUMNS_MPI_H

/* clang-format off */
#define OPERATION_COLUMNS(C) OWNER_COLUMN(C) \
    C(call, EVENT, mpi_calls, "The call that started the operation.") \
    C(done, EVENT, mpi_calls, "The call that completed it, or -1 if none was seen.")

#define MESSAGE_COLUMNS(C) OPERATION_COLUMNS(C) \
    C(comm, ROW,   mpi_comms, "The communicator, or -1 if its creation was not seen.")

#define COLUMNS_mpi_calls(C) SPAN_COLUMNS(C) \
    C(name,    TEXT, none,   "The function as named in C, such as MPI_Send; for a run of polls, the first one's.") \
    C(stack,   ROW,  stacks, "The call site, which is the innermost frame of its stack; or -1.") \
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

/* clang-format on */

#endif
