#include "merge/compress.h"

#include <dlfcn.h>
#include <string.h>

static void *find(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    void *found = handle ? dlsym(handle, name) : NULL;
    dlerror();
    return found;
}

void compressor_open(struct compressor *compressor)
{
    static const char libdeflate[] = "libdeflate.so.0";
    void *(*allocate_state)(int level) = find(libdeflate, "libdeflate_alloc_compressor");
    *compressor = (struct compressor){
        .libdeflate = find(libdeflate, "libdeflate_zlib_compress"),
        .free_state = find(libdeflate, "libdeflate_free_compressor"),
    };
    if (allocate_state && compressor->libdeflate && compressor->free_state)
        compressor->state = allocate_state(DEFLATE_LEVEL);
    if (!compressor->state)
        compressor->zlib = find("libz.so.1", "compress2");
}

void compressor_close(struct compressor *compressor)
{
    if (compressor->state)
        compressor->free_state(compressor->state);
    compressor->state = NULL;
}

size_t deflate_chunk(const struct compressor *compressor, const void *in, size_t size, void *out)
{
    if (compressor->state)
        return compressor->libdeflate(compressor->state, in, size, out, size - 1);
    unsigned long room = size - 1;
    return compressor->zlib && compressor->zlib(out, &room, in, size, DEFLATE_LEVEL) == 0 ? room
                                                                                          : 0;
}

enum { TILE = 16 };
typedef uint8_t line __attribute__((vector_size(TILE)));

#if defined(__clang__)
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define PICK(a, b, ...) __builtin_shuffle(a, b, (line){__VA_ARGS__})
#endif

/* Interleaving the two halves four times over transposes 16 lines of 16 bytes. */
static void transpose_tile(const uint8_t *in, size_t in_stride, uint8_t *out, size_t out_stride)
{
    line lines[2][TILE];
#pragma GCC unroll 16
    for (size_t i = 0; i < TILE; i++)
        memcpy(&lines[0][i], in + i * in_stride, TILE);
#pragma GCC unroll 4
    for (size_t round = 0; round < 4; round++) {
        const line *from = lines[round % 2];
        line *to = lines[1 - round % 2];
#pragma GCC unroll 8
        for (size_t i = 0; i < TILE / 2; i++) {
            line a = from[i];
            line b = from[i + TILE / 2];
            to[2 * i] = PICK(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            to[2 * i + 1] =
                PICK(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
        }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < TILE; i++)
        memcpy(out + i * out_stride, &lines[0][i], TILE);
}

void shuffle(const uint8_t *rows, size_t count, size_t row_size, uint8_t *out)
{
    size_t tiled = row_size >= TILE ? count - count % TILE : 0;
    for (size_t row = 0; row < tiled; row += TILE) {
        for (size_t next = 0; next < row_size; next += TILE) {
            size_t byte = next + TILE <= row_size ? next : row_size - TILE;
            transpose_tile(rows + row * row_size + byte, row_size, out + byte * count + row, count);
        }
    }
    for (size_t row = tiled; row < count; row++)
        for (size_t byte = 0; byte < row_size; byte++)
            out[byte * count + row] = rows[row * row_size + byte];
}
