/* The records of NCCL. core/records.h gives the notation. */
#ifndef RANKTRACE_CORE_RECORDS_NCCL_H
#define RANKTRACE_CORE_RECORDS_NCCL_H

/* clang-format off */
/* In the journal. `earlier` collectives, and what `doubts` says, came before recording began. */
#define RECORD_nccl_start(F) F(UNSIGNED, wanted)
#define RECORD_nccl_comm(F)  F(UNSIGNED, id) F(UNSIGNED, hash) F(SIGNED, size) F(SIGNED, nodes) F(SIGNED, rank) F(UNSIGNED, name) \
                             F(UNSIGNED, tells_calls) F(UNSIGNED, earlier) F(UNSIGNED, doubts)

/* Operations and launches have ids that count from 1. Ranks are those of the communicator.
 * `earlier` and `doubts` are its totals, to which each pause adds. */
#define RECORD_nccl_operation(F) F(TIME, time) F(UNSIGNED, id) F(UNSIGNED, comm) F(UNSIGNED, name) F(UNSIGNED, datatype) \
                                 F(SIGNED, bytes) F(SIGNED, root) F(UNSIGNED, message) F(UNSIGNED, captured) \
                                 F(UNSIGNED, earlier) F(UNSIGNED, doubts)
/* Follows the call that launched a plan's kernel, if that was recorded. It began after `since`. It is
 * `partial` if some of its operations were asked for in a pause. */
#define RECORD_nccl_launch(F)    F(TIME, time) F(UNSIGNED, id) F(UNSIGNED, comm) F(PAST, since) F(UNSIGNED, partial)
/* An operation within a plan. `launch` is the one that this thread has just made, or 0. */
#define RECORD_nccl_task(F)      F(TIME, time) F(UNSIGNED, operation) F(UNSIGNED, launch) F(UNSIGNED, first_of_plan) \
                                 F(SIGNED, peer) F(SIGNED, number) F(UNSIGNED, algorithm) F(UNSIGNED, protocol)
/* clang-format on */

enum { NCCL_MAX_COMMS = 1 << 20 };

/* What a communicator did that was not counted. */
enum nccl_doubt { DOUBT_COLLECTIVES = 1, DOUBT_MESSAGES = 2, DOUBT_ALL = 3 };

#endif
