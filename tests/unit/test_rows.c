#include "unit.h"

#include "merge/rows_search.h"
#include "merge/rows_sort.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct pair {
    int64_t order, key;
};

enum { IN_MEMORY = ROWS_PAGES * ROWS_PER_PAGE };

static const char *const folders[] = {"/no/such/folder", ".", NULL};

/* Takes all the memory that scratches share, so that an array's second slab is in a file. */
static struct scratch hog;

static int use_up_memory(void **state)
{
    (void)state;
    hog = scratch_in(folders);
    for (int slab = 0; slab <= SCRATCH_SLABS; slab++)
        scratch_claim(&hog, SCRATCH_SLAB_SIZE);
    return 0;
}

static int give_memory_back(void **state)
{
    (void)state;
    scratch_free(&hog);
    return 0;
}

#define CASE_ON_DISK(name) cmocka_unit_test_setup_teardown(name, use_up_memory, give_memory_back)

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
    assert_true(rows->scratch.fd >= 0);
    assert_null(failure());
    rows_free(rows);
}

TEST(rows_stay_right_when_their_pages_grow_at_random)
{
    enum { COUNT = 2 * IN_MEMORY };
    struct rows *rows = filled(folders, COUNT, 1);
    int64_t *keys = allocate(COUNT, sizeof *keys);
    for (int turn = 0; turn < 8000; turn++) {
        int64_t index = random_below(COUNT);
        keys[index] = (int64_t)(random_word() >> (63 - turn / 125));
        ((struct pair *)rows_edit(rows, index))->key = keys[index];
    }
    for (int64_t i = 0; i < COUNT; i++)
        assert_memory_equal(rows_at(rows, i), &((struct pair){i, keys[i]}), sizeof(struct pair));
    assert_in_range(rows->scratch.end, SCRATCH_SLAB_SIZE, sizeof(struct pair) * 2 * COUNT);
    free(keys);
    rows_free(rows);
}

TEST(a_short_array_needs_no_folder_and_a_long_one_says_so)
{
    static const char *const nowhere[] = {"/no/such/folder", NULL};
    rows_free(filled(nowhere, SCRATCH_SLAB_SIZE / sizeof(struct pair), INT64_MAX));
    assert_null(failure());
    rows_free(filled(nowhere, IN_MEMORY, INT64_MAX));
    assert_failure_names("/no/such/folder: No such file");
}

/* A descriptor that can only read stands in for a disk that has filled. */
TEST(a_file_that_can_grow_no_more_moves_to_the_next_folder)
{
    static const char *const two[] = {".", ".", NULL};
    struct rows *rows = filled(two, IN_MEMORY, INT64_MAX);
    struct pair before = *(const struct pair *)rows_at(rows, IN_MEMORY / 2);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", rows->scratch.fd);
    int reading = open(path, O_RDONLY);
    assert_int_equal(dup2(reading, rows->scratch.fd), rows->scratch.fd);
    close(reading);
    for (int64_t i = IN_MEMORY; i < 2L * IN_MEMORY; i++)
        *(struct pair *)rows_append(rows) = (struct pair){i, 0};
    assert_ptr_equal(rows->scratch.folders, two + 1);
    for (int64_t i = 0; i < rows->count; i++)
        assert_int_equal(((const struct pair *)rows_at(rows, i))->order, i);
    assert_memory_equal(rows_at(rows, IN_MEMORY / 2), &before, sizeof before);
    assert_null(failure());
    rows_free(rows);
}

TEST(a_long_array_needs_no_folder_while_the_shared_memory_lasts)
{
    static const char *const nowhere[] = {NULL};
    rows_free(filled(nowhere, IN_MEMORY, INT64_MAX));
    assert_null(failure());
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

RUN(CASE_ON_DISK(rows_that_went_to_disk_can_be_changed_and_read_back),
    CASE_ON_DISK(rows_stay_right_when_their_pages_grow_at_random),
    CASE_ON_DISK(a_short_array_needs_no_folder_and_a_long_one_says_so),
    CASE_ON_DISK(a_file_that_can_grow_no_more_moves_to_the_next_folder),
    CASE(a_long_array_needs_no_folder_while_the_shared_memory_lasts),
    CASE(sorting_is_stable_and_leaves_earlier_rows_alone),
    CASE(a_search_finds_what_a_scan_finds_wherever_the_last_one_ended))
