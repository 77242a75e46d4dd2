#include "merge/deflate_block.h"

#include "merge/huffman.h"

#include <endian.h>
#include <string.h>

enum {
    END_OF_BLOCK = 256,
    FIRST_LENGTH = 257,
    LONGEST = 285,
    MAX_COPY = 258,
    DISTANCE_SYMBOLS = 30
};
enum { OWN_CODES = 2, LENGTH_CODE_SYMBOLS = 19, LENGTH_CODE_BITS = 7 };
enum { REPEAT_LAST = 16, FEW_ZEROS = 17, MANY_ZEROS = 18 };
/* The most that a block's header takes, and the word that is stored beyond the stream's end. */
enum { HEADER_ROOM = 600 };

/* A number as a symbol and the bits that follow it. */
struct coded {
    unsigned symbol, extra, extra_bits;
};

/* The literals and lengths, and after them the distances. */
enum { DISTANCES = HUFFMAN_MAX_SYMBOLS, SYMBOLS = DISTANCES + DISTANCE_SYMBOLS };

struct output {
    uint8_t *at;
    uint64_t bits;
    unsigned count;
};

/* Up to 56 bits may be put between two stores. */
static inline void put(struct output *out, unsigned bits, unsigned count)
{
    out->bits |= (uint64_t)bits << out->count;
    out->count += count;
}

static inline void store(struct output *out)
{
    uint64_t word = htole64(out->bits);
    memcpy(out->at, &word, sizeof word);
    out->at += out->count / 8;
    out->bits >>= out->count & ~7U;
    out->count %= 8;
}

static inline void put_code(struct output *out, struct code code)
{
    put(out, code.bits, code.length);
}

static inline void put_coded(struct output *out, const struct code *codes, struct coded coded)
{
    put_code(out, codes[coded.symbol]);
    put(out, coded.extra, coded.extra_bits);
}

/* Lengths and distances have 2^`grade` symbols for each power of two. */
static inline struct coded on_scale(unsigned first_symbol, unsigned value, unsigned grade)
{
    unsigned extra_bits = (unsigned)(31 - __builtin_clz(value | 1U << grade)) - grade;
    return (struct coded){first_symbol + (extra_bits << grade) + (value >> extra_bits),
                          value & ((1U << extra_bits) - 1), extra_bits};
}

static inline struct coded code_distance(unsigned distance)
{
    return on_scale(DISTANCES, distance - 1, 1);
}

/* Takes the next piece off a long copy, and leaves none that is too short. */
static inline struct coded code_length(unsigned *left)
{
    if (*left == MAX_COPY || *left >= MAX_COPY + DEFLATE_MIN_COPY) {
        *left -= MAX_COPY;
        return (struct coded){LONGEST, 0, 0};
    }
    unsigned length = *left < MAX_COPY ? *left : *left - DEFLATE_MIN_COPY;
    *left -= length;
    return on_scale(FIRST_LENGTH, length - DEFLATE_MIN_COPY, 2);
}

/* Gives the number of extra bits. */
static size_t count_symbols(const struct deflate_step *steps, size_t count,
                            uint32_t counts[static SYMBOLS])
{
    size_t extra_bits = 0;
    for (size_t i = 0; i < count; i++) {
        struct deflate_step step = steps[i];
        for (size_t byte = 0; byte < step.literal_count; byte++)
            counts[step.literals[byte]]++;
        struct coded distance = code_distance(step.distance);
        while (step.length) {
            struct coded length = code_length(&step.length);
            counts[length.symbol]++;
            counts[distance.symbol]++;
            extra_bits += length.extra_bits + distance.extra_bits;
        }
    }
    counts[END_OF_BLOCK] = 1;
    return extra_bits;
}

/* Appends the lengths of the codes, with their runs shortened. */
static struct coded *list_lengths(const struct code *codes, size_t count, struct coded *list)
{
    for (size_t at = 0, run; at < count; at += run) {
        unsigned length = codes[at].length;
        bool repeats = length && at > 0 && codes[at - 1].length == length;
        size_t longest = repeats ? 6 : length ? 1 : 138;
        for (run = 1; run < longest && at + run < count && codes[at + run].length == length;)
            run++;
        if (run < 3)
            run = 1;
        *list++ = run == 1   ? (struct coded){length, 0, 0}
                  : length   ? (struct coded){REPEAT_LAST, (unsigned)run - 3, 2}
                  : run < 11 ? (struct coded){FEW_ZEROS, (unsigned)run - 3, 3}
                             : (struct coded){MANY_ZEROS, (unsigned)run - 11, 7};
    }
    return list;
}

static unsigned up_to_last_used(const struct code *codes, unsigned count)
{
    while (!codes[count - 1].length)
        count--;
    return count;
}

static void put_header(struct output *out, const struct code codes[static SYMBOLS], bool last)
{
    static const uint8_t order[LENGTH_CODE_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                       11, 4,  12, 3, 13, 2, 14, 1, 15};
    unsigned literals = up_to_last_used(codes, DISTANCES);
    unsigned distances = up_to_last_used(codes + DISTANCES, DISTANCE_SYMBOLS);
    struct coded list[SYMBOLS];
    const struct coded *end =
        list_lengths(codes + DISTANCES, distances, list_lengths(codes, literals, list));
    uint32_t counts[LENGTH_CODE_SYMBOLS] = {0};
    for (const struct coded *item = list; item < end; item++)
        counts[item->symbol]++;
    struct code of_lengths[LENGTH_CODE_SYMBOLS];
    huffman_codes(counts, LENGTH_CODE_SYMBOLS, LENGTH_CODE_BITS, of_lengths);
    unsigned listed = LENGTH_CODE_SYMBOLS;
    while (!of_lengths[order[listed - 1]].length)
        listed--;

    put(out, last, 1);
    put(out, OWN_CODES, 2);
    put(out, literals - FIRST_LENGTH, 5);
    put(out, distances - 1, 5);
    put(out, listed - 4, 4);
    for (unsigned i = 0; i < listed; i++) {
        put(out, of_lengths[order[i]].length, 3);
        store(out);
    }
    for (const struct coded *item = list; item < end; item++) {
        put_coded(out, of_lengths, *item);
        store(out);
    }
}

static inline void put_step(struct output *out, const struct code *codes, struct deflate_step step)
{
    const uint8_t *end = step.literals + step.literal_count;
    for (; end - step.literals >= 3; store(out))
#pragma GCC unroll 3
        for (int i = 0; i < 3; i++)
            put_code(out, codes[*step.literals++]);
    for (; step.literals < end; store(out))
        put_code(out, codes[*step.literals++]);
    for (struct coded distance = code_distance(step.distance); step.length; store(out)) {
        put_coded(out, codes, code_length(&step.length));
        put_coded(out, codes, distance);
    }
}

void deflate_block(struct deflate_stream *stream, const struct deflate_step *steps, size_t count,
                   bool last)
{
    uint32_t counts[SYMBOLS] = {0};
    struct code codes[SYMBOLS];
    size_t bits = count_symbols(steps, count, counts);
    huffman_codes(counts, DISTANCES, HUFFMAN_MAX_BITS, codes);
    huffman_codes(counts + DISTANCES, DISTANCE_SYMBOLS, HUFFMAN_MAX_BITS, codes + DISTANCES);
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        bits += (size_t)counts[symbol] * codes[symbol].length;
    struct bytes *bytes = stream->bytes;
    if (!ARRAY_RESERVE(bytes, bytes->count + bits / 8 + HEADER_ROOM))
        return;

    struct output header = {bytes->at + bytes->count, stream->bits, stream->bit_count};
    put_header(&header, codes, last);
    struct output out = header; /* one that can stay in registers */
    for (size_t i = 0; i < count; i++)
        put_step(&out, codes, steps[i]);
    put_code(&out, codes[END_OF_BLOCK]);
    if (last)
        put(&out, 0, -out.count % 8);
    store(&out);
    bytes->count = (size_t)(out.at - bytes->at);
    stream->bits = out.bits;
    stream->bit_count = out.count;
}
