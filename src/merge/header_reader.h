/* Reads the header of a spool of any version, and refuses one that cannot be true. Any thread. */
#ifndef RANKTRACE_MERGE_HEADER_READER_H
#define RANKTRACE_MERGE_HEADER_READER_H

#include "core/losses.h"
#include "core/spool_format.h"

/* Ranks beyond this are taken for damage. */
enum { SPOOL_MAX_RANKS = 1 << 24 };

/* A failure (failure.h) says what is wrong with the header. */
bool spool_read_header(int live_fd, struct spool_header *header);

/* All zeros if there were none. */
struct loss_tally spool_losses(const struct spool_header *header, enum table table,
                               enum loss_cause cause);

/* Whether `live` can be older than the log without any damage. */
static inline bool spool_may_lag(const struct spool_header *header)
{
    return header->unmapped && !header->complete;
}

#endif
