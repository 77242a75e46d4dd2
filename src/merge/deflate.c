#include "merge/deflate.h"

#include "merge/deflate_block.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

static_assert((int)DEFLATE_MAX_ROWS <= DEFLATE_MAX_DISTANCE, "a copy reaches across its plane");

enum { HASH_BITS = 14, ADLER_MODULUS = 65521 };
/* Less than this is not worth the header of a block. */
enum { LEAST_BLOCK = 512 };
/* After each so many misses in a row the search steps further, and so hurries through noise. */
enum { MISSES_A_STEP = 32 };
/* Roughly what a literal takes, a copy of the byte before, and any other copy. */
enum { LITERAL_BITS = 8, RUN_BITS = 4, COPY_BITS = 18 };

struct deflater {
    struct deflate_stream stream;
    size_t block_size, step_count;
    /* A block has a varying plane and less than LEAST_BLOCK before it, or only constant ones. */
    struct deflate_step steps[DEFLATE_MAX_ROWS / DEFLATE_MIN_COPY + 2 * LEAST_BLOCK];
    uint16_t last_seen[1 << HASH_BITS]; /* a position, by the hash of the bytes there */
    uint64_t sum, sum_of_sums;          /* Adler-32 */
};

static uint64_t word_at(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

static size_t common_length(const uint8_t *earlier, const uint8_t *at, const uint8_t *end)
{
    size_t length = 0;
    for (; at + length + sizeof(uint64_t) <= end; length += sizeof(uint64_t)) {
        uint64_t differs = word_at(earlier + length) ^ word_at(at + length);
        if (differs)
            return length + (size_t)__builtin_ctzll(differs) / 8;
    }
    while (at + length < end && earlier[length] == at[length])
        length++;
    return length;
}

static void add_step(struct deflater *deflater, const uint8_t *literals, size_t literal_count,
                     size_t length, size_t distance)
{
    deflater->steps[deflater->step_count++] = (struct deflate_step){
        literals, (uint32_t)literal_count, (uint32_t)length, (uint32_t)distance};
}

/* Takes the latest earlier place where the next bytes were. Gives the number of literals. */
static size_t add_copies(struct deflater *deflater, const uint8_t *plane, size_t size)
{
    enum { IGNORED_BITS = 64 - 8 * DEFLATE_MIN_COPY };
    size_t done = 0;
    size_t copied = 0;
    memset(deflater->last_seen, 0, sizeof deflater->last_seen);
    for (size_t at = 1, misses = 0; at + sizeof(uint64_t) <= size;) {
        uint64_t key = word_at(plane + at) << IGNORED_BITS;
        uint16_t *seen = &deflater->last_seen[key * 0x9e3779b97f4a7c15U >> (64 - HASH_BITS)];
        size_t earlier = *seen;
        *seen = (uint16_t)at;
        if (word_at(plane + earlier) << IGNORED_BITS != key) {
            at += 1 + misses++ / MISSES_A_STEP;
            continue;
        }
        size_t end = at + common_length(plane + earlier, plane + at, plane + size);
        for (; at > done && earlier > 0 && plane[at - 1] == plane[earlier - 1]; earlier--)
            at--;
        add_step(deflater, plane + done, at - done, end - at, at - earlier);
        copied += end - at;
        done = at = end;
        misses = 0;
    }
    add_step(deflater, plane + done, size - done, 0, 1);
    return size - copied;
}

static void add_runs(struct deflater *deflater, const uint8_t *plane, size_t size)
{
    size_t done = 0;
    for (size_t at = 1; at < size; at++) {
        size_t length = common_length(plane + at - 1, plane + at, plane + size);
        if (length >= DEFLATE_MIN_COPY) {
            add_step(deflater, plane + done, at - done, length, 1);
            done = at + length;
        }
        at += length;
    }
    add_step(deflater, plane + done, size - done, 0, 1);
}

static size_t count_runs(const uint8_t *plane, size_t size)
{
    enum { PIECE = 128 };
    size_t runs = 1;
    size_t at = 1;
    for (; at + PIECE <= size; at += PIECE) {
        uint8_t changes = 0;
        for (size_t i = 0; i < PIECE; i++)
            changes += plane[at + i] != plane[at + i - 1];
        runs += changes;
    }
    for (; at < size; at++)
        runs += plane[at] != plane[at - 1];
    return runs;
}

/* The upper bytes of times are runs of uneven length, which copies from afar fit badly. */
static void add_varying(struct deflater *deflater, const uint8_t *plane, size_t size)
{
    size_t first = deflater->step_count;
    size_t literals = add_copies(deflater, plane, size);
    size_t bits = literals * LITERAL_BITS + (deflater->step_count - first) * COPY_BITS;
    if (count_runs(plane, size) * (LITERAL_BITS + RUN_BITS) < bits) {
        deflater->step_count = first;
        add_runs(deflater, plane, size);
    }
}

static void add_constant(struct deflater *deflater, const uint8_t *value, size_t size)
{
    size_t copied = size > DEFLATE_MIN_COPY ? size - 1 : 0;
    for (size_t i = copied; i < size; i++)
        add_step(deflater, value, 1, copied, 1);
}

static void end_block(struct deflater *deflater, bool last)
{
    deflate_block(&deflater->stream, deflater->steps, deflater->step_count, last);
    deflater->block_size = deflater->step_count = 0;
}

/* `weighted` counts each byte once for itself and once for each that follows it. */
static void add_to_checksum(struct deflater *deflater, size_t size, uint64_t sum, uint64_t weighted)
{
    deflater->sum_of_sums =
        (deflater->sum_of_sums + size * deflater->sum + weighted) % ADLER_MODULUS;
    deflater->sum = (deflater->sum + sum) % ADLER_MODULUS;
}

/* Each lane sums every 16th byte, for as long as 16 bits are enough. */
static void checksum_plane(struct deflater *deflater, const uint8_t *plane, size_t size)
{
    enum { LANES = 16, ROUNDS = 16, PIECE = LANES * ROUNDS };
    uint64_t sum = 0;
    uint64_t weighted = 0;
    size_t at = 0;
    for (; at + PIECE <= size; at += PIECE) {
        uint16_t sums[LANES] = {0};
        uint16_t sums_of_sums[LANES] = {0};
        for (size_t round = 0; round < ROUNDS; round++) {
            for (size_t lane = 0; lane < LANES; lane++) {
                sums[lane] += plane[at + round * LANES + lane];
                sums_of_sums[lane] += sums[lane];
            }
        }
        uint32_t piece_sum = 0;
        uint32_t piece_weighted = 0;
        for (uint32_t lane = 0; lane < LANES; lane++) {
            piece_sum += sums[lane];
            piece_weighted += LANES * sums_of_sums[lane] - lane * sums[lane];
        }
        weighted += PIECE * sum + piece_weighted;
        sum += piece_sum;
    }
    for (; at < size; at++) {
        sum += plane[at];
        weighted += sum;
    }
    add_to_checksum(deflater, size, sum, weighted);
}

/* Adds the plane, or all that are equal to it if it is constant. Gives the next one. */
static size_t add_plane(struct deflater *deflater, const struct planes *planes, size_t byte)
{
    if (planes->varies[byte]) {
        add_varying(deflater, plane_at(planes, byte), planes->count);
        checksum_plane(deflater, plane_at(planes, byte), planes->count);
        return byte + 1;
    }
    const uint8_t *value = &planes->first_row[byte];
    size_t size = 0;
    for (; byte < planes->row_size && !planes->varies[byte] && planes->first_row[byte] == *value;
         byte++)
        size += planes->count;
    add_constant(deflater, value, size);
    add_to_checksum(deflater, size, size * *value, size * (size + 1) / 2 * *value);
    return byte;
}

void deflate_planes(const struct planes *planes, struct bytes *out)
{
    static const uint8_t header[] = {0x78, 0x01};
    struct deflater *deflater = allocate(1, sizeof *deflater);
    if (!deflater)
        return;
    deflater->stream.bytes = out;
    deflater->sum = 1;
    out->count = 0;
    bytes_append(out, header, sizeof header);
    for (size_t byte = 0, next; byte < planes->row_size; byte = next) {
        if (deflater->block_size >= LEAST_BLOCK &&
            (planes->varies[byte] || planes->varies[byte - 1]))
            end_block(deflater, false);
        next = add_plane(deflater, planes, byte);
        deflater->block_size += (next - byte) * planes->count;
    }
    end_block(deflater, true);
    uint32_t checksum = htobe32((uint32_t)(deflater->sum_of_sums << 16 | deflater->sum));
    bytes_append(out, &checksum, sizeof checksum);
    free(deflater);
}
