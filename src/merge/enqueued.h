/* The call that a record of arguments belongs to, as the makers of their rows need it. */
#ifndef RANKTRACE_MERGE_ENQUEUED_H
#define RANKTRACE_MERGE_ENQUEUED_H

#include "merge/stream_rows.h"

struct enqueued {
    int32_t rank;
    int64_t call; /* -1 if it was left out: then it gets no rows, but still has its effects */
    int32_t stream;
    bool captured, failed;
    int64_t start, end;
    bool unwatched; /* its work was not to be recorded */
};

/* The columns that such rows begin with. */
#define ENQUEUED(by) (by)->rank, (by)->call, (by)->stream, (by)->captured

#define KIND_WORD(name) #name,

/* A kind by its word in a list of them. */
#define KIND_TEXT(share, words, kind)                                                              \
    share_text(share, (uint64_t)(kind) < COUNT_OF(words) ? (words)[kind] : "unknown")

#endif
