/* Follows one rank's communicators as its records are played back: which one a handle stood for at
 * the time, and which world rank each of its ranks is. */
#ifndef RANKTRACE_MERGE_COMMS_H
#define RANKTRACE_MERGE_COMMS_H

#include "merge/conversion.h"

struct comm {
    struct comm_key key;
    int32_t id;           /* in the share; -1 for MPI_COMM_SELF until it is used */
    int32_t local, peers; /* groups; the same unless it is an intercommunicator */
    int32_t name;
    bool unordered; /* its messages may overtake each other */
    int32_t windows, files;
    int64_t created, freed, collectives;
};

struct comms {
    struct ARRAY_OF(struct comm) all;
    struct dictionary handles, siblings;
    struct ids of_handle, sibling_counts;
    int64_t last_handle;
    int32_t last_slot; /* of last_handle, + 1 */
    bool met_unknown, met_unordered;
};

/* False if the record is of another kind. */
bool comms_take(struct conversion *conversion, struct comms *comms,
                const struct lane_position *position, const struct record *record);

/* The position in `all` of the communicator that a call which began at `time` meant, or -1. */
int32_t comms_find(struct conversion *conversion, struct comms *comms, int64_t handle,
                   int64_t time);

/* Hands the names to the share, and frees the rest. */
void comms_end(struct conversion *conversion, struct comms *comms);

#endif
