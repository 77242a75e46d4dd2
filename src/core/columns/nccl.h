/* The columns of the tables under /nccl. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_NCCL_H
#define RANKTRACE_CORE_COLUMNS_NCCL_H

/* clang-format off */
#define COLUMNS_nccl_comms(C) \
    C(size,  INT,  none, "The number of ranks; -1 before NCCL 2.27.") \
    C(nodes, INT,  none, "The number of hosts, as NCCL counts them; -1 before NCCL 2.27.") \
    C(name,  TEXT, none, "The name that the program gave it; may be empty.") \
    C(hash,  LONG, none, "The 64 bits that NCCL's log calls commHash or commId.")

#define COLUMNS_nccl_members(C) \
    C(comm,       ROW,  nccl_comms, "The communicator.") \
    C(comm_rank,  INT,  none,       "The member's rank in it.") \
    C(world_rank, RANK, none,       "The rank in MPI_COMM_WORLD of the member's process, which may be several members.")

#define COLUMNS_nccl_operations(C) OWNER_COLUMN(C) \
    C(call,      EVENT, cuda_calls,  "The call that launched its kernel or its graph, or -1.") \
    C(kernel,    EVENT, gpu_kernels, "The kernel that did it, and perhaps others of its group; or -1.") \
    C(comm,      ROW,   nccl_comms,  "The communicator.") \
    C(seq,       LONG,  none,        "Its number, from 0, among the collectives of the communicator or among the messages from one member to another; -1 if it cannot be known.") \
    C(name,      TEXT,  none,        "AllReduce, AllGather, ReduceScatter, Broadcast, Reduce, Send, Recv, or another of NCCL's words.") \
    C(bytes,     LONG,  none,        "The call's count times the size of an element, so one rank's block for AllGather and ReduceScatter; -1 if it is unknown.") \
    C(datatype,  TEXT,  none,        "As NCCL names it, such as ncclFloat32.") \
    C(peer,      RANK,  none,        "The other end of a send or receive; otherwise, or if it is outside the job, -1.") \
    C(root,      RANK,  none,        "The root of a collective that has one; otherwise, or if it is outside the job, -1.") \
    C(comm_rank, INT,   none,        "This member's rank in the communicator.") \
    C(comm_peer, INT,   none,        "The peer's or root's rank in the communicator, or -1.") \
    C(algorithm, TEXT,  none,        "A collective's algorithm, such as RING or TREE; may be empty.") \
    C(protocol,  TEXT,  none,        "A collective's protocol: LL, LL128 or SIMPLE; may be empty.") \
    C(nccl_seq,  LONG,  none,        "NCCL's own number for a collective, which it counts for each name apart; -1 if it gave none, and in a graph.") \
    C(replayed,  FLAG,  none,        "1 if it is known to have run as part of a CUDA graph.") \
    C(issued,    TIME,  none,        "When NCCL told of it; in a graph, when that was launched.") \
    C(gpu_start, TIME,  none,        "When its kernel began, or -1.") \
    C(gpu_end,   TIME,  none,        "When its kernel ended, or -1.")
/* clang-format on */

#endif
