/* Writes deflate's blocks (RFC 1951), each with codes of its own, from literal bytes and copies. */
#ifndef RANKTRACE_MERGE_DEFLATE_BLOCK_H
#define RANKTRACE_MERGE_DEFLATE_BLOCK_H

#include "core/array.h"

enum { DEFLATE_MIN_COPY = 3, DEFLATE_MAX_DISTANCE = 1 << 15 };

/* So many literal bytes, and then a copy of `length` bytes, or none, from `distance` bytes back. */
struct deflate_step {
    const uint8_t *literals;
    uint32_t literal_count, length, distance;
};

/* The whole bytes so far, and the bits that follow them. */
struct deflate_stream {
    struct bytes *bytes;
    uint64_t bits;
    unsigned bit_count;
};

/* Takes fewer than 2^22 literals and copies; a long copy counts once for every 258 bytes. The last
 * block ends with a whole byte. Running out of memory is a failure (failure.h). */
void deflate_block(struct deflate_stream *stream, const struct deflate_step *steps, size_t count,
                   bool last);

#endif
