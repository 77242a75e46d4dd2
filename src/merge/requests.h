/* One rank's outstanding requests and matched messages, as its records are played back.
 *
 * A handle does not identify a request. MPI libraries give one shared handle to everything that
 * completes at once, and another thread may get a handle again before its completion is recorded.
 * So each handle has a queue, from which the program's variable and the times choose. */
#ifndef RANKTRACE_MERGE_REQUESTS_H
#define RANKTRACE_MERGE_REQUESTS_H

#include "core/dictionary.h"
#include "core/records.h"
#include "core/tables.h"

/* What it takes to make an operation's row, again and again if its request is persistent. */
struct operation {
    enum table table;
    int32_t comm;      /* position among the rank's communicators, or -1 */
    int32_t peer, tag; /* a world rank: also a root or a target */
    int64_t bytes, bytes_received;
    int32_t object; /* the share's window or file, or -1 */
    int32_t flags;  /* of enum message_flags */
    int64_t series; /* the next seq of an operation that is numbered by its request, or 0 */
    int64_t row;    /* -1 while it is not active */
};

struct request {
    int64_t place, posted;
    enum request_use use;
    int32_t queue, older, newer;
    int operation_count;
    struct operation operations[2]; /* MPI_Isendrecv has two */
};

struct request_queue {
    int32_t oldest, newest;
};

struct requests {
    struct ARRAY_OF(struct request) all;
    struct ids unused;
    struct dictionary handles;
    struct ARRAY_OF(struct request_queue) queues;
    struct dictionary series; /* how many requests of each kind have had a series of numbers */
    struct longs series_counts;
};

/* These give a position in `all`, or -1. Messages and requests have separate handles. */
int32_t requests_add(struct requests *requests, int64_t handle, int64_t place, int64_t posted,
                     enum request_use use);
int32_t requests_find(const struct requests *requests, int64_t handle, bool message, int64_t place,
                      int64_t call_start);

/* Makes it the newest of that handle, and of the kind that its `use` now says. */
void requests_move(struct requests *requests, int32_t index, int64_t handle);

void requests_remove(struct requests *requests, int32_t index);
void requests_keep(struct requests *requests, bool (*wanted)(struct request *request));
void requests_free(struct requests *requests);

#endif
