/* The life of one rank's MPI operations: each gets its row when it is posted or started, and its
 * `done` when its request completes. */
#ifndef RANKTRACE_MERGE_OPERATIONS_H
#define RANKTRACE_MERGE_OPERATIONS_H

#include "merge/comms.h"
#include "merge/requests.h"

/* The state that one record is played back in. */
struct step {
    struct conversion *conversion;
    struct comms *comms;
    struct requests *requests;
    struct lane_position *position;
};

/* `rank` is one of the communicator at that position, or a RECORD_ value. -1 if it is unknown. */
int32_t world_rank(const struct step *step, int32_t comm, int64_t rank);

/* The operation belongs to the call that ended last, and to its request if it made one. Gives its
 * row, or -1 if it has none yet. */
int64_t operation_post(const struct step *step, struct operation operation);

/* A blocking probe saw a message of the operation's envelope. */
void operation_probed(const struct step *step, struct operation operation);

/* Takes a request, start, complete, cancel or release record. */
void operations_follow_request(const struct step *step, const struct record *record);

#endif
