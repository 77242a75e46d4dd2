/* The pool, with this test in CUPTI's place. */
#include "unit.h"

#include "cupti/buffers.h"

#include <stdlib.h>

enum { CAP = 128 << 20, LARGE = 2 << 20, MOST_BUFFERS = 1000, SMALLEST_RECORD = 16 };

struct loan {
    uint8_t *bytes;
    size_t size;
};

static struct loan borrow_and_fill(void)
{
    struct loan loan;
    size_t most_records;
    buffers_lend(&loan.bytes, &loan.size, &most_records);
    if (loan.size >= SMALLEST_RECORD) {
        assert_true(loan.bytes[0] == 0 && memcmp(loan.bytes, loan.bytes + 1, loan.size - 1) == 0);
        memset(loan.bytes, 0xff, loan.size);
    }
    return loan;
}

static void give_back(struct loan loan)
{
    buffers_take_back(loan.bytes, loan.size, loan.size);
}

static void fill_quickly_until_large(int times)
{
    for (int turn = 0; times > 0; turn++) {
        assert_true(turn < MOST_BUFFERS);
        struct loan loan = borrow_and_fill();
        times -= loan.size == LARGE;
        give_back(loan);
    }
}

TEST(a_busy_thread_gets_large_buffers_that_are_cleared_each_time)
{
    buffers_set_cap(CAP);
    fill_quickly_until_large(12);
    assert_int_equal(buffers_lent(), 0);
}

TEST(large_buffers_count_towards_the_cap_and_leave_enough_for_many_threads)
{
    static struct loan loans[MOST_BUFFERS];
    size_t count = 0;
    size_t bytes = 0;
    buffers_set_cap(CAP);
    buffers_make_cap_firm();
    fill_quickly_until_large(1);
    while (count < MOST_BUFFERS && (loans[count] = borrow_and_fill()).size >= SMALLEST_RECORD)
        bytes += loans[count++].size;
    assert_in_range(count, 120, 128);
    assert_true(bytes <= CAP);
    while (count--)
        give_back(loans[count]);
    assert_int_equal(buffers_lent(), 0);
}

/* The sanitized build is the judge. */
TEST(another_profiler_may_free_the_large_buffers)
{
    struct loan loans[2];
    buffers_set_cap(CAP);
    for (size_t i = 0; i < COUNT_OF(loans); i++)
        while ((loans[i] = borrow_and_fill()).size != LARGE)
            give_back(loans[i]);
    for (size_t i = 0; i < COUNT_OF(loans); i++)
        free(loans[i].bytes);
    buffers_write_off();
    fill_quickly_until_large(12);
}

RUN(CASE(a_busy_thread_gets_large_buffers_that_are_cleared_each_time),
    CASE(large_buffers_count_towards_the_cap_and_leave_enough_for_many_threads),
    CASE(another_profiler_may_free_the_large_buffers))
