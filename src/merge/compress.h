/* Does to a chunk what HDF5's shuffle and deflate filters would. It uses libdeflate where the
 * machine has it, else zlib, and loads them without adding to the program's namespace. */
#ifndef RANKTRACE_MERGE_COMPRESS_H
#define RANKTRACE_MERGE_COMPRESS_H

#include <stddef.h>
#include <stdint.h>

enum { DEFLATE_LEVEL = 1 };

struct compressor {
    void *state;
    size_t (*libdeflate)(void *state, const void *in, size_t size, void *out, size_t room);
    void (*free_state)(void *state);
    int (*zlib)(void *out, unsigned long *room, const void *in, unsigned long size, int level);
};

void compressor_open(struct compressor *compressor);
void compressor_close(struct compressor *compressor);

/* Byte 0 of every row, then byte 1 of every row, and so on. */
void shuffle(const uint8_t *rows, size_t count, size_t row_size, uint8_t *out);

/* `out` has room for `size` bytes. Gives 0 if the result is no smaller, or there is no library. */
size_t deflate_chunk(const struct compressor *compressor, const void *in, size_t size, void *out);

#endif
