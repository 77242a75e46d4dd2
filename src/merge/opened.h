/* Follows one rank's windows and files as its records are played back. */
#ifndef RANKTRACE_MERGE_OPENED_H
#define RANKTRACE_MERGE_OPENED_H

#include "merge/comms.h"

struct opened {
    int32_t id;             /* in the share, or -1 */
    int32_t comm;           /* position among the rank's communicators, or -1 */
    struct longs in_flight; /* of a window: the rows of mpi/one_sided that no call has completed */
};

/* All zeros to begin with. */
struct opened_things {
    struct dictionary handles;
    struct ARRAY_OF(struct opened) all;
    struct opened unknown;
};

void opened_add(struct conversion *conversion, struct opened_things *things, struct comms *comms,
                int64_t time, const struct opened_record *record);

/* What the handle stands for; one with no id and no communicator if that is not known. Valid until
 * the next call. */
struct opened *opened_find(const struct conversion *conversion, struct opened_things *things,
                           enum table table, int64_t handle, int64_t time);

/* Makes `call` the `done` of the operations in flight to a world rank, or to all if that is -1. */
void opened_complete(struct conversion *conversion, struct opened *window, int32_t target,
                     int64_t call);

/* No later call is to count as completing them. */
void opened_forget_in_flight(struct opened_things *things);

void opened_free(struct opened_things *things);

#endif
