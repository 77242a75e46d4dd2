/* The life of one rank's MPI operations: each gets its row when it is posted or started, and its
 * `done` when its request completes. */
#ifndef RANKTRACE_MERGE_OPERATIONS_H
#define RANKTRACE_MERGE_OPERATIONS_H

#include "merge/comms.h"
#include "merge/requests.h"
#include "merge/sequence.h"

/* All zeros to begin with. */
struct pauses {
    struct ARRAY_OF(struct unseen_span) spans;
    struct ids span_of; /* each pause's own; a call that outlasted its pause has a longer one */
};

/* The state that one record is played back in. */
struct step {
    struct conversion *conversion;
    struct comms *comms;
    struct requests *requests;
    struct pauses *pauses;
    struct lane_position *position;
};

/* `rank` is one of the communicator at that position, or a RECORD_ value. -1 if it is unknown. */
static inline int32_t world_rank(const struct step *step, int32_t comm, int64_t rank)
{
    if (rank == RECORD_THIS_RANK)
        return step->conversion->rank;
    return comm < 0 ? -1
                    : group_rank(&step->conversion->share->groups, step->comms->all.at[comm].peers,
                                 rank);
}

/* The operation belongs to the call that ended last, and to its request if it made one. Sets its
 * row, which is -1 if it has none yet. */
void operation_post(const struct step *step, struct operation *operation);

/* A blocking probe saw a message of the operation's envelope. */
void operation_probed(const struct step *step, struct operation *operation);

/* Takes a request, start, complete, cancel or release record. */
void operations_follow_request(const struct step *step, const struct record *record);

/* The rest is for pauses.h, and takes a pause's number. A count is that of a `skipped` record. */
void operation_skip(const struct step *step, struct operation *operation, int64_t pause,
                    int64_t count);
void operations_skip_starts(const struct step *step, const struct skipped_starts_record *record);
void operations_doubt_all(const struct step *step, int64_t pause);

/* Only wildcard receives are seen to complete in a pause. The others' handles get used again. */
void operations_forget_unfollowed(const struct step *step);

#endif
