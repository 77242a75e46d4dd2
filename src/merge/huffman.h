/* Prefix codes as deflate (RFC 1951) defines them. Pure. */
#ifndef RANKTRACE_MERGE_HUFFMAN_H
#define RANKTRACE_MERGE_HUFFMAN_H

#include <stddef.h>
#include <stdint.h>

enum { HUFFMAN_MAX_SYMBOLS = 286, HUFFMAN_MAX_BITS = 15 };

/* The bit that is sent first is the lowest. A symbol without a code has the length 0. */
struct code {
    uint16_t bits, length;
};

/* A complete code, of at least two symbols, in which none is longer than `max_bits`. The counts
 * sum to less than 2^22. */
void huffman_codes(const uint32_t *counts, size_t symbols, unsigned max_bits, struct code *codes);

#endif
