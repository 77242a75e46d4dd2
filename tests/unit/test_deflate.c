#include "unit.h"

#include "merge/deflate.h"
#include "merge/huffman.h"
#include "merge/library_deflate.h"

#include <dlfcn.h>

enum pattern { CONSTANT, ZERO, NOISE, SKEWED, PERIODIC, RUNS, RAMP, LATE_CHANGE, PATTERNS };

static void fill_plane(uint8_t *at, size_t count, size_t stride, enum pattern pattern)
{
    uint64_t first = random_word();
    size_t period = (size_t)random_below(600) + 1;
    uint64_t state = 0;
    for (size_t row = 0; row < count; row++, at += stride) {
        state += pattern == RUNS ? random_below((int64_t)period) == 0 : (uint64_t)random_below(99);
        uint64_t values[PATTERNS] = {
            [CONSTANT] = first,
            [NOISE] = random_word(),
            [SKEWED] = (uint64_t)__builtin_ctzll(random_word() | UINT64_C(1) << 40),
            [PERIODIC] = hash_mix(first, row % period),
            [RUNS] = first + state,
            [RAMP] = state >> 7,
            [LATE_CHANGE] = first + (row + period % 9 >= count)};
        *at = (uint8_t)values[pattern];
    }
}

static uint8_t *random_rows(size_t count, size_t row_size)
{
    uint8_t *rows = allocate(count, row_size);
    bool mostly_zero = random_below(2);
    for (size_t byte = 0; byte < row_size; byte++)
        fill_plane(rows + byte, count, row_size,
                   mostly_zero && random_below(4) ? ZERO : (enum pattern)random_below(PATTERNS));
    return rows;
}

static bool by_library;

/* Gives the deflated size. */
static size_t check_chunk(const uint8_t *rows, size_t count, size_t capacity, size_t row_size)
{
    struct planes planes = {row_size, capacity, .bytes = allocate(capacity, row_size)};
    for (size_t done = 0, some; done < count; done += some) {
        some = (size_t)random_below((int64_t)(count - done)) + 1;
        planes_add(&planes, rows + done * row_size, some);
    }
    planes_pad(&planes);
    struct bytes deflated = {0};
    if (by_library)
        assert_true(library_deflate(&planes, &deflated));
    else
        deflate_planes(&planes, &deflated);

    int (*inflate)(void *, unsigned long *, const void *, unsigned long *) =
        dlsym(dlopen("libz.so.1", RTLD_NOW), "uncompress2");
    unsigned long size = capacity * row_size;
    unsigned long used = deflated.count;
    uint8_t *shuffled = allocate(capacity, row_size);
    assert_int_equal(inflate(shuffled, &size, deflated.at, &used), 0);
    assert_int_equal(size, capacity * row_size);
    assert_int_equal(used, deflated.count);
    size_t wrong = 0;
    for (size_t row = 0; row < count; row++)
        for (size_t byte = 0; byte < row_size; byte++)
            wrong += shuffled[byte * capacity + row] != rows[row * row_size + byte];
    assert_int_equal(wrong, 0);
    free(shuffled);
    free(planes.bytes);
    ARRAY_FREE(&deflated);
    return used;
}

/* RANKTRACE_TEST_CHUNKS asks for a longer search. */
TEST(zlib_inflates_any_chunk_to_its_shuffled_rows)
{
    const char *asked = getenv("RANKTRACE_TEST_CHUNKS");
    for (long trial = asked ? strtol(asked, NULL, 10) : 600; trial > 0; trial--) {
        bool large = trial % 20 == 0;
        size_t capacity = large ? DEFLATE_MAX_ROWS : (size_t)random_below(2 << trial % 10) + 1;
        size_t count = trial % 3 ? capacity : (size_t)random_below((int64_t)capacity) + 1;
        size_t row_size = (size_t)random_below(large ? 12 : trial % 7 ? 40 : MAX_PLANES) + 1;
        uint8_t *rows = random_rows(count, row_size);
        check_chunk(rows, count, capacity, row_size);
        free(rows);
    }
}

TEST(libdeflate_takes_a_chunk_whose_planes_all_vary)
{
    enum { COUNT = 5000, ROW_SIZE = 8 };
    if (!dlopen("libdeflate.so.0", RTLD_NOW))
        skip();
    uint8_t *rows = allocate(COUNT, ROW_SIZE);
    for (size_t byte = 0; byte < ROW_SIZE; byte++)
        fill_plane(rows + byte, COUNT, ROW_SIZE, SKEWED);
    by_library = true;
    assert_in_range(check_chunk(rows, COUNT, DEFLATE_MAX_ROWS, ROW_SIZE), 1, COUNT * ROW_SIZE / 2);
    by_library = false;
    free(rows);
}

TEST(a_copy_of_any_length_is_cut_into_pieces_that_deflate_has)
{
    static const uint8_t zeros[800];
    for (size_t count = 1; count <= sizeof zeros; count++)
        check_chunk(zeros, count, count, 1);
}

/* Deflate's best is 2 bits for 258 bytes. */
TEST(constant_planes_take_a_thousandth_and_noise_hardly_grows)
{
    enum { SIZE = DEFLATE_MAX_ROWS * MAX_PLANES };
    uint8_t *rows = allocate(1, SIZE);
    memset(rows, 0xff, SIZE);
    assert_in_range(check_chunk(rows, DEFLATE_MAX_ROWS, DEFLATE_MAX_ROWS, MAX_PLANES), 1,
                    SIZE / 1000);
    fill_plane(rows, DEFLATE_MAX_ROWS, 1, NOISE);
    assert_in_range(check_chunk(rows, DEFLATE_MAX_ROWS, DEFLATE_MAX_ROWS, 1), DEFLATE_MAX_ROWS,
                    DEFLATE_MAX_ROWS * 101 / 100);
    free(rows);
}

/* Fibonacci's numbers make the deepest tree. */
TEST(a_code_is_complete_and_no_longer_than_its_limit)
{
    uint32_t counts[30] = {1, 1};
    struct code codes[COUNT_OF(counts)];
    for (size_t i = 2; i < COUNT_OF(counts); i++)
        counts[i] = counts[i - 1] + counts[i - 2];
    for (unsigned limit = 7; limit <= HUFFMAN_MAX_BITS; limit++) {
        huffman_codes(counts, COUNT_OF(counts), limit, codes);
        unsigned covered = 0;
        for (size_t i = 0; i < COUNT_OF(codes); i++) {
            assert_in_range(codes[i].length, 1, limit);
            covered += 1U << (limit - codes[i].length);
        }
        assert_int_equal(covered, 1U << limit);
    }
}

TEST(packed_rows_come_back_as_they_were)
{
    for (int trial = 0; trial < 200; trial++) {
        size_t count = (size_t)random_below(70) + 1;
        size_t row_size = (size_t)random_below(90) + 1;
        uint8_t *rows = random_rows(count, row_size);
        uint8_t *packed = allocate(1, packed_size_limit(count, row_size));
        uint8_t *back = allocate(count, row_size);
        planes_pack(rows, count, row_size, packed);
        planes_unpack(packed, count, row_size, back);
        assert_memory_equal(rows, back, count * row_size);
        free(rows);
        free(packed);
        free(back);
    }
}

RUN(CASE(zlib_inflates_any_chunk_to_its_shuffled_rows),
    CASE(libdeflate_takes_a_chunk_whose_planes_all_vary),
    CASE(a_copy_of_any_length_is_cut_into_pieces_that_deflate_has),
    CASE(constant_planes_take_a_thousandth_and_noise_hardly_grows),
    CASE(a_code_is_complete_and_no_longer_than_its_limit), CASE(packed_rows_come_back_as_they_were))
