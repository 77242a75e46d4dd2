/* Numbers one rank's sends or receives within their envelopes, in the order in which they were
 * posted. That is MPI's order of matching, so both ends of a message get the same number. */
#ifndef RANKTRACE_MERGE_SEQUENCE_H
#define RANKTRACE_MERGE_SEQUENCE_H

#include "merge/rows.h"

/* What a row's `seq` holds until it is numbered. */
enum {
    SEQ_MATCHED = -2,
    SEQ_PENDING = -3,  /* a receive that was not seen to complete: it holds its place */
    SEQ_DOUBTFUL = -4, /* may or may not have been a message, so later numbers are unknown */
    SEQ_NO_MESSAGE = -5,
    SEQ_PROBE = -6 /* not a receive: a blocking probe that saw a message of this envelope */
};

/* An operation that is matched by its request has numbers from a multiple of this on. */
#define SEQ_SERIES (INT64_C(1) << 40)
enum { SEQ_MAX_SERIES = (1 << 23) - 2 };
/* The last series, for crossed_collectives.h. */
#define SEQ_NONBLOCKING ((SEQ_MAX_SERIES + 1) * SEQ_SERIES)

/* A row with this for its `device_buffer` stands for as many messages of a pause as its `bytes`
 * say. Its `done` is the index of an unseen_span, or -1. It holds their places, and is then
 * removed. */
enum { ROW_UNSEEN = 2 };

/* For the `comm` of a doubtful row. */
enum { ANY_COMM = -2 };

/* When messages without rows may have been posted, and the last call that began before. */
struct unseen_span {
    int64_t from, until, call;
};

enum { SEQUENCE_MAX_ENVELOPES = 1 << 16 };

struct sequence_job {
    struct rows *messages; /* of mpi/sends or mpi/receives, sorted by call from `first` on */
    int64_t first;
    bool receives;
    struct rows *calls;    /* NULL if the rank had one thread and no pause */
    int32_t max_envelopes; /* to hold in memory; the messages of more are sorted into piles */
    const struct unseen_span *spans;
};

/* Also removes the rows that were no message. Gives how many messages got -1 because their order
 * cannot be known. */
int64_t sequence_assign(const struct sequence_job *job);

#endif
