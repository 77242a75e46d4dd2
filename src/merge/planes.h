/* Rows as planes: byte 0 of every row, then byte 1 of every row, and so on, as HDF5's shuffle
 * filter lays them out. In most planes of a table all bytes are equal, and those are never written
 * out. Pure. */
#ifndef RANKTRACE_MERGE_PLANES_H
#define RANKTRACE_MERGE_PLANES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_PLANES = 256 };

/* The caller sets the first three fields, and zeroes the rest. */
struct planes {
    size_t row_size, capacity;
    uint8_t *bytes; /* room for `capacity` rows */
    size_t count;
    uint8_t first_row[MAX_PLANES];
    bool varies[MAX_PLANES];
};

/* Its contents count only if it varies. */
static inline uint8_t *plane_at(const struct planes *planes, size_t byte)
{
    return planes->bytes + byte * planes->capacity;
}

void planes_add(struct planes *planes, const uint8_t *rows, size_t count);

/* Fills the capacity with the last row. */
void planes_pad(struct planes *planes);

/* Rows that are put aside: the first one, which of its bytes vary, and those planes. */
static inline size_t packed_size_limit(size_t count, size_t row_size)
{
    return (count + 2) * row_size;
}

/* Gives the size of `packed`. count >= 1. */
size_t planes_pack(const uint8_t *rows, size_t count, size_t row_size, uint8_t *packed);
void planes_unpack(const uint8_t *packed, size_t count, size_t row_size, uint8_t *rows);

#endif
