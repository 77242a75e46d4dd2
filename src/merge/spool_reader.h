/* Reads one rank's spool: each lane's blocks in order. It trusts nothing that it
 * reads: a block that is missing or damaged is reported as a gap. One thread. */
#ifndef RANKTRACE_MERGE_SPOOL_READER_H
#define RANKTRACE_MERGE_SPOOL_READER_H

#include "core/array.h"
#include "core/records.h"
#include "merge/header_reader.h"

/* So many bytes after a block's records may be read: all the fields of one that runs past them. */
enum { BLOCK_OVERRUN = RECORD_MAX_SIZE + 1 };

struct block_place {
    uint32_t lane;
    bool live, cut, parked;
    uint64_t sequence, size;
    uint64_t offset; /* in the log, or for a live or parked block in the reader's copies */
};

struct spool_reader {
    struct spool_header header;
    int log_fd;
    struct bytes live_blocks;
    struct ARRAY_OF(struct block_place) blocks; /* by lane, then by sequence */
};

struct block_stream {
    const struct spool_reader *spool;
    size_t next, end;
    uint32_t lane;
    uint64_t expected;
    bool gap; /* set when blocks were skipped; the caller clears it */
    /* At the end: whether that was the lane's own, which only a whole live block can be. */
    bool has_ended;
    struct block_header *buffer;
};

/* The descriptors stay the caller's. Free the reader whatever this gives. */
bool spool_reader_open(struct spool_reader *spool, int live_fd, int log_fd);
void spool_reader_free(struct spool_reader *spool);

/* The lane whose blocks begin at blocks.at[first]. The next lane's begin at its `end`. */
struct block_stream block_stream_at(const struct spool_reader *spool, size_t first);

/* The next block's records, valid until the next call. False at the end of the lane. */
bool block_stream_next(struct block_stream *stream, const uint8_t **records, size_t *size);
void block_stream_free(struct block_stream *stream);

#endif
