#include "unit.h"

#include "merge/requests.h"
#include "merge/sequence.h"

static const char *const folders[] = {".", NULL};

static int64_t seq_at(struct rows *rows, int64_t index)
{
    return ((const struct mpi_receives_row *)rows_at(rows, index))->seq;
}

static bool covers(const struct mpi_receives_row *pattern, const struct mpi_receives_row *row)
{
    return pattern->comm == row->comm && (pattern->peer < 0 || pattern->peer == row->peer) &&
           (pattern->tag < 0 || pattern->tag == row->tag);
}

/* The rule, written plainly. */
static int64_t expected_seq(const struct mpi_receives_row *all, int index)
{
    int64_t seq = 0;
    for (const struct mpi_receives_row *row = all; row < all + index; row++) {
        if (!covers(row, &all[index]) || row->seq == SEQ_NO_MESSAGE)
            continue;
        if (row->seq == SEQ_DOUBTFUL || row->peer < 0 || row->tag < 0)
            return -1;
        seq++;
    }
    return all[index].seq == SEQ_MATCHED ? seq : -1;
}

TEST(numbers_follow_the_rule_however_few_envelopes_fit_in_memory)
{
    enum { COUNT = 300 };
    for (int trial = 0; trial < 60; trial++) {
        struct mpi_receives_row all[COUNT];
        struct rows *rows = rows_new(sizeof *all, folders);
        for (int i = 0; i < COUNT; i++) {
            int64_t fate = random_below(150);
            all[i] = (struct mpi_receives_row){.call = i,
                                               .comm = (int32_t)random_below(2),
                                               .peer = fate == 0 ? -1 : (int32_t)random_below(3),
                                               .tag = fate == 1 ? -1 : (int32_t)random_below(4),
                                               .seq = fate < 6    ? SEQ_PENDING
                                                      : fate == 6 ? SEQ_DOUBTFUL
                                                      : fate < 15 ? SEQ_NO_MESSAGE
                                                                  : SEQ_MATCHED};
            memcpy(rows_append(rows), &all[i], sizeof *all);
        }
        sequence_assign(&(struct sequence_job){rows, 0, true, NULL, trial % 30 + 1, NULL});
        int64_t kept = 0;
        for (int i = 0; i < COUNT; i++)
            if (all[i].seq != SEQ_NO_MESSAGE)
                assert_int_equal(seq_at(rows, kept++), expected_seq(all, i));
        assert_int_equal(rows->count, kept);
        rows_free(rows);
    }
}

TEST(only_calls_that_overlap_lose_their_numbers)
{
    static const int spans[][3] = {{0, 0, 10}, {1, 11, 50}, {0, 20, 21}, {0, 30, 31}, {0, 51, 60}};
    static const int64_t expected[] = {0, -1, -1, -1, 3};
    struct rows *calls = rows_new(sizeof(struct mpi_calls_row), folders);
    struct rows *sends = rows_new(sizeof(struct mpi_sends_row), folders);
    for (int64_t i = 0; i < 5; i++) {
        *(struct mpi_calls_row *)rows_append(calls) =
            (struct mpi_calls_row){.thread = spans[i][0], .start = spans[i][1], .end = spans[i][2]};
        *(struct mpi_sends_row *)rows_append(sends) =
            (struct mpi_sends_row){.call = i, .seq = SEQ_MATCHED};
    }
    /* The first message's envelope takes all the room, so that the others are deferred. */
    ((struct mpi_sends_row *)rows_edit(sends, 0))->tag = 1;
    assert_int_equal(sequence_assign(&(struct sequence_job){sends, 0, false, calls, 1, NULL}), 3);
    for (int64_t i = 0; i < 5; i++)
        assert_int_equal(seq_at(sends, i), expected[i]);
    rows_free(calls);
    rows_free(sends);
}

TEST(a_shared_handle_is_resolved_by_its_variable_then_by_age)
{
    struct requests requests = {0};
    int32_t made[4];
    for (int i = 0; i < 4; i++)
        made[i] = requests_add(&requests, 77, 100 + i % 3, i, USE_ONCE);
    assert_int_equal(requests_find(&requests, 77, false, 101, 9), made[1]);
    assert_int_equal(requests_find(&requests, 77, false, 100, 9), made[3]);
    /* The completing call began before the last one was made, so that is another thread's. */
    assert_int_equal(requests_find(&requests, 77, false, 100, 2), made[0]);
    assert_int_equal(requests_find(&requests, 77, true, 100, 9), -1);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(requests_find(&requests, 77, false, 555, 9), made[i]);
        requests_remove(&requests, made[i]);
    }
    assert_int_equal(requests_find(&requests, 77, false, 100, 9), -1);
    requests_free(&requests);
}

RUN(CASE(numbers_follow_the_rule_however_few_envelopes_fit_in_memory),
    CASE(only_calls_that_overlap_lose_their_numbers),
    CASE(a_shared_handle_is_resolved_by_its_variable_then_by_age))
