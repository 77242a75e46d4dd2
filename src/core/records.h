/* The records of a spool. This one definition gives their structs, their encoders (lane.h) and
 * their decoder (merge/record_reader.h).
 *
 * A record is its kind in one byte, then one variable-length integer for each field, then raw bytes
 * if its last field is a TAIL. A spool states how many fields each kind had when it was written,
 * and the decoder reads missing ones as 0. So that old spools stay readable, new kinds go at the
 * end of the list and new fields at the end of their record, which then may not have a tail.
 *
 * Fields named like text hold the id of a `text` record, and 0 for none. */
#ifndef RANKTRACE_CORE_RECORDS_H
#define RANKTRACE_CORE_RECORDS_H

#include "core/records/counters.h"
#include "core/records/cpu.h"
#include "core/records/cuda.h"
#include "core/records/nccl.h"
#include "core/records/nvtx.h"
#include "core/records/pauses.h"
#include "core/records/process.h"
#include "core/records/samples.h"
#include "core/records/stacks.h"

#include <stdint.h>

/* Those before CODING_DELTAS are stored as the difference from the last value of the same coding,
 * which is 0 at the start of a block and after a `thread` record. */
enum coding {
    CODING_TIME,         /* the local counter now; such records set the order of the merge */
    CODING_PAST,         /* the local counter at some earlier time */
    CODING_HANDLE,       /* an MPI request or message */
    CODING_OTHER_HANDLE, /* no field's coding: see handle_swap */
    CODING_PLACE,        /* the address of the program's variable that holds a handle */
    CODING_COMM,         /* an MPI communicator, window or file */
    CODING_CALL_ID,      /* CUPTI's correlation id */
    CODING_NODE,         /* CUPTI's id of a graph's node */
    CODING_DELTAS,
    CODING_UNSIGNED = CODING_DELTAS,
    CODING_SIGNED,
    CODING_TAIL /* the number of raw bytes that follow */
};

/* A program's handles lie in two regions far apart: MPI's pool, and the one shared handle of all
 * that completes at once. So there are two last values, and the lowest bit of a stored handle says
 * that they are swapped before the difference applies. */
static inline void handle_swap(int64_t last[static CODING_DELTAS])
{
    int64_t other = last[CODING_OTHER_HANDLE];
    last[CODING_OTHER_HANDLE] = last[CODING_HANDLE];
    last[CODING_HANDLE] = other;
}

/* clang-format off */
#define RECORDS(R) \
    R(text) R(frame) R(site) R(note) R(process) R(cuda_versions) R(device) \
    R(thread) R(time) R(enter) R(leave) R(abandon) R(polls) \
    R(comm) R(comm_name) R(comm_free) R(request) R(start) R(complete) R(cancel) R(release) \
    R(send) R(receive) R(probe) R(collective) \
    R(correlation) R(ipc) R(kernel) R(copy) R(memset) R(pc_sample) R(pc_sampling) \
    R(comm_unordered) R(opened) R(one_sided) R(window_sync) R(io) \
    R(graph_node) R(context) R(stream) R(stream_end) R(stream_name) R(unlisted) R(launch) R(copy_call) \
    R(memset_call) R(allocation) R(free) R(event) R(wait) R(unified_memory) R(overhead) \
    R(metadata) \
    R(os_name) R(thread_end) R(as_thread) R(name_budget) R(name_part) R(attributes) \
    R(range_push) R(range_pop) R(range_start) R(range_end) R(mark) \
    R(category_name) R(thread_name) R(id_push) R(id_pop) \
    R(nccl_start) R(nccl_comm) R(nccl_operation) R(nccl_launch) R(nccl_task) \
    R(switched) R(pause) R(resume) R(passed) R(skipped) R(skipped_starts) \
    R(cpu_begin) R(cpu_mark) R(cpu_end) \
    R(pc_overflow) R(cubin_part) \
    R(metric) R(counter_sample) R(kernel_counter) \
    R(cuda_unseen) R(cupti_epoch)

/* In the journal. Ids count from 1. A long text is several records with one id. */
#define RECORD_text(F)          F(UNSIGNED, id) F(TAIL, size)
#define RECORD_note(F)          F(UNSIGNED, text)

/* A thread takes over the lane; the tail is its name. */
#define RECORD_thread(F)  F(UNSIGNED, tid) F(TAIL, size)
#define RECORD_time(F)    F(TIME, time)
#define RECORD_enter(F)   F(TIME, time) F(UNSIGNED, site)
/* Result 0 is the site's own word for success. */
#define RECORD_leave(F)   F(TIME, time) F(UNSIGNED, result)
/* So many of the innermost calls were left by an exception or a longjmp. */
#define RECORD_abandon(F) F(UNSIGNED, count)
/* The fruitless polls from one site within a run. The tail is a struct poll_tally. */
#define RECORD_polls(F)   F(TIME, time) F(UNSIGNED, continues) F(TAIL, size)

/* These follow the `leave` of the call that they describe. Ranks are those of the communicator, and
 * groups are texts that hold struct rank_run. */
#define RECORD_comm(F)       F(COMM, comm) F(UNSIGNED, origin) F(COMM, parent) F(SIGNED, tag) F(UNSIGNED, group) F(UNSIGNED, remote_group)
#define RECORD_comm_name(F)  F(COMM, comm) F(UNSIGNED, name)
#define RECORD_comm_free(F)  F(COMM, comm)
/* The operations that follow in this call belong to the request, and end with it. */
#define RECORD_request(F)    F(HANDLE, handle) F(PLACE, place) F(UNSIGNED, use)
/* A persistent request is started, or a matched message is received. MPI may change the handle. */
#define RECORD_start(F)      F(HANDLE, handle) F(PLACE, place) F(UNSIGNED, use) F(HANDLE, new_handle) F(PLACE, new_place) F(UNSIGNED, flags)
#define RECORD_complete(F)   F(HANDLE, handle) F(PLACE, place) F(UNSIGNED, outcome) F(SIGNED, peer) F(SIGNED, tag) F(UNSIGNED, bytes)
#define RECORD_cancel(F)     F(HANDLE, handle) F(PLACE, place)
#define RECORD_release(F)    F(HANDLE, handle) F(PLACE, place)
#define RECORD_send(F)       F(COMM, comm) F(SIGNED, peer) F(SIGNED, tag) F(UNSIGNED, bytes) F(UNSIGNED, flags)
/* Without a request: what arrived. With one: what was asked for. */
#define RECORD_receive(F)    F(COMM, comm) F(SIGNED, peer) F(SIGNED, tag) F(UNSIGNED, bytes) F(UNSIGNED, flags)
#define RECORD_probe(F)      F(COMM, comm) F(SIGNED, peer) F(SIGNED, tag)
#define RECORD_collective(F) F(COMM, comm) F(SIGNED, root) F(UNSIGNED, sent) F(UNSIGNED, received)
/* The communicator's messages may overtake each other from here on. */
#define RECORD_comm_unordered(F) F(COMM, comm)
/* A window or a file, as `table` says. */
#define RECORD_opened(F)      F(COMM, handle) F(UNSIGNED, table) F(COMM, comm) F(UNSIGNED, name)
#define RECORD_one_sided(F)   F(COMM, window) F(SIGNED, target) F(UNSIGNED, sent) F(UNSIGNED, received)
#define RECORD_window_sync(F) F(COMM, window) F(SIGNED, target) F(UNSIGNED, completes)
#define RECORD_io(F)          F(COMM, file) F(UNSIGNED, written) F(SIGNED, read)
/* clang-format on */

enum record_kind {
    RECORD_NONE,
#define R(name) KIND_##name,
    RECORDS(R)
#undef R
        RECORD_KINDS
};

enum {
    RECORD_MAX_FIELDS = 31,
    RECORD_MAX_TAIL = 256,
    RECORD_MAX_SIZE = 1 + 10 * RECORD_MAX_FIELDS /* a record with a tail has few fields */
};

#define F(coding, name) int64_t name;
#define R(name)                                                                                    \
    struct name##_record {                                                                         \
        RECORD_##name(F)                                                                           \
    };
RECORDS(R)
#undef R
#undef F

/* The fields that the records of GPU work begin with, and those of CUDA calls. */
#define F(coding, name) int64_t name;
struct gpu_work_record {
    GPU_WORK_FIELDS(F)
};
struct target_record {
    TARGET_FIELDS(F)
};
#undef F

/* Updated in place while the run lasts. `previous` is the offset in the block of the run's
 * preceding tally, or 0. */
struct __attribute__((packed)) poll_tally {
    int64_t end, inside, count;
    uint32_t site, previous;
};

/* The world ranks first, first + stride... */
struct rank_run {
    int32_t first, stride, count;
};

/* Values that stand for the same thing whatever the MPI library calls it. */
enum {
    RECORD_ANY = -1,       /* MPI_ANY_SOURCE, MPI_ANY_TAG, or no root */
    RECORD_THIS_RANK = -2, /* MPI_ROOT */
    RECORD_UNKNOWN = -1    /* a size that only a status will tell */
};

enum comm_origin {
    ORIGIN_WORLD,
    ORIGIN_SELF,
    ORIGIN_COPY,     /* has its parent's groups */
    ORIGIN_PARENT,   /* made by a call on one parent */
    ORIGIN_UNRELATED /* its ranks have no parent in common */
};

enum request_use {
    USE_ONCE,
    USE_PERSISTENT,
    USE_MESSAGE,         /* `request`: a matched probe; `start`: MPI_Mrecv receives it */
    USE_MESSAGE_NONBLOCK /* `start` only: MPI_Imrecv turns it into a request */
};

enum message_flags {
    MESSAGE_ON_GPU = 1,
    MESSAGE_PATTERN = 2,     /* not a message: what each start of its request will post */
    MESSAGE_PARTITIONED = 4, /* matches only its like, in order of initialisation */
    MESSAGE_NO_STATUS = 8    /* the status will not say what arrived */
};

enum outcome { OUTCOME_DONE, OUTCOME_CANCELLED, OUTCOME_FAILED };

#endif
