#include "unit.h"

#include "merge/compress.h"
#include "merge/rows_search.h"
#include "merge/rows_sort.h"

#include <dlfcn.h>

struct pair {
    int64_t order, key;
};

enum { IN_MEMORY = ROWS_PAGES * ROWS_PER_PAGE };

static const char *const folders[] = {"/no/such/folder", ".", NULL};

static struct rows *filled(const char *const *where, int64_t count, int64_t keys)
{
    struct rows *rows = rows_new(sizeof(struct pair), where);
    for (int64_t i = 0; i < count; i++)
        *(struct pair *)rows_append(rows) = (struct pair){i, random_below(keys) - keys / 2};
    return rows;
}

TEST(rows_that_went_to_disk_can_be_changed_and_read_back)
{
    struct rows *rows = filled(folders, 3L * IN_MEMORY + 7, 1);
    for (int64_t i = rows->count - 1; i >= 0; i -= 997)
        ((struct pair *)rows_edit(rows, i))->key = i;
    for (int64_t i = 0; i < rows->count; i++) {
        const struct pair *row = rows_at(rows, i);
        assert_int_equal(row->order, i);
        assert_int_equal(row->key, (rows->count - 1 - i) % 997 ? 0 : i);
    }
    assert_null(failure());
    rows_free(rows);
}

TEST(a_short_array_needs_no_folder_and_a_long_one_says_so)
{
    static const char *const nowhere[] = {"/no/such/folder", NULL};
    rows_free(filled(nowhere, IN_MEMORY, 1));
    assert_null(failure());
    rows_free(filled(nowhere, IN_MEMORY + 1, 1));
    assert_failure_names("/no/such/folder: No such file");
}

TEST(sorting_is_stable_and_leaves_earlier_rows_alone)
{
    static const int64_t counts[] = {5, 6, 700, SORT_RUN_ROWS + 5, 3L * SORT_RUN_ROWS + 999};
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        struct rows *rows = filled(folders, counts[c], 1000);
        rows_sort(rows, 5, offsetof(struct pair, key));
        assert_int_equal(rows->count, counts[c]);
        struct pair previous = {-1, INT64_MIN};
        int64_t sum = 0;
        for (int64_t i = 0; i < rows->count; i++) {
            struct pair row = *(const struct pair *)rows_at(rows, i);
            sum += row.order;
            assert_true(i < 5 ? row.order == i
                              : row.key > previous.key ||
                                    (row.key == previous.key && row.order > previous.order));
            previous = i < 5 ? previous : row;
        }
        assert_int_equal(sum, counts[c] * (counts[c] - 1) / 2);
        rows_free(rows);
    }
}

TEST(a_search_finds_what_a_scan_finds_wherever_the_last_one_ended)
{
    enum { FIRST = 3, KEYS = 20 };
    for (int64_t count = FIRST; count < 70; count++) {
        struct rows *rows = filled(folders, count, KEYS);
        rows_sort(rows, FIRST, offsetof(struct pair, key));
        struct rows_search search = {rows, FIRST, offsetof(struct pair, key), 0};
        for (int turn = 0; turn < 100; turn++) {
            int64_t key = random_below(KEYS + 4) - KEYS / 2 - 2;
            int64_t above = FIRST;
            int64_t last = -1;
            for (int64_t i = FIRST; i < count; i++) {
                const struct pair *row = rows_at(rows, i);
                above += row->key <= key;
                last = row->key == key ? i : last;
            }
            if (random_below(2))
                assert_int_equal(rows_search_above(&search, key), above);
            else
                assert_int_equal(rows_search(&search, key), last);
        }
        rows_free(rows);
    }
}

TEST(shuffling_gathers_each_byte_of_the_rows)
{
    for (int trial = 0; trial < 200; trial++) {
        size_t count = (size_t)random_below(70) + 1;
        size_t size = (size_t)random_below(90) + 1;
        uint8_t *rows = allocate(count, size);
        uint8_t *out = allocate(count, size);
        for (size_t i = 0; i < count * size; i++)
            rows[i] = (uint8_t)random_word();
        shuffle(rows, count, size, out);
        for (size_t i = 0; i < count * size; i++)
            assert_int_equal(out[i % size * count + i / size], rows[i]);
        free(rows);
        free(out);
    }
}

TEST(either_library_gives_what_zlib_inflates_and_noise_is_left_alone)
{
    void *zlib = dlopen("libz.so.1", RTLD_NOW);
    int (*inflate)(void *, unsigned long *, const void *, unsigned long) =
        dlsym(zlib, "uncompress");
    struct compressor compressors[2] = {{0}, {.zlib = dlsym(zlib, "compress2")}};
    compressor_open(&compressors[0]);
    for (size_t which = 0; which < 2; which++) {
        static uint8_t in[10000];
        static uint8_t deflated[sizeof in];
        static uint8_t out[sizeof in];
        for (size_t i = 0; i < sizeof in; i++)
            in[i] = (uint8_t)(i % 7);
        size_t size = deflate_chunk(&compressors[which], in, sizeof in, deflated);
        assert_in_range(size, 1, sizeof in / 10);
        assert_int_equal(inflate(out, &(unsigned long){sizeof out}, deflated, size), 0);
        assert_memory_equal(in, out, sizeof in);
        for (size_t i = 0; i < sizeof in; i++)
            in[i] = (uint8_t)random_word();
        assert_int_equal(deflate_chunk(&compressors[which], in, sizeof in, deflated), 0);
    }
    compressor_close(&compressors[0]);
}

RUN(CASE(rows_that_went_to_disk_can_be_changed_and_read_back),
    CASE(a_short_array_needs_no_folder_and_a_long_one_says_so),
    CASE(sorting_is_stable_and_leaves_earlier_rows_alone),
    CASE(a_search_finds_what_a_scan_finds_wherever_the_last_one_ended),
    CASE(shuffling_gathers_each_byte_of_the_rows),
    CASE(either_library_gives_what_zlib_inflates_and_noise_is_left_alone))
