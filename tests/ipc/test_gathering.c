#include "unit.h"

#include "members.h"
#include "merge/gathering.h"

enum { GATHERINGS = 5 };

static struct gathering planned[MAX_MEMBERS][GATHERINGS];

static void take_part(const struct link *link, void *context)
{
    (void)context;
    gather(link, planned[link->member], GATHERINGS);
}

/* From a gathering in which all lead to one in which few do, or none. */
static void plan(int count, struct bytes expected[][GATHERINGS])
{
    for (int which = 0; which < GATHERINGS; which++) {
        for (int member = 0, leader = -1; member < count; member++) {
            struct gathering *own = &planned[member][which];
            *own = (struct gathering){.leads = random_below(1 + which * which * 2) == 0};
            for (int64_t left = random_below(4); left > 0; left--)
                assert_true(ARRAY_PUSH(&own->given, (uint8_t)random_word()));
            if (leader >= 0)
                bytes_append(&expected[leader][which], own->given.at, own->given.count);
            leader = own->leads ? member : leader;
        }
    }
}

/* Checks the result unless a member was to fail. */
static struct members run(int count, int failing, int failing_at)
{
    struct bytes expected[MAX_MEMBERS][GATHERINGS] = {0};
    plan(count, expected);
    struct members members = {count, take_part, NULL, .failing = failing, .failing_at = failing_at};
    members_run(&members);
    for (int member = 0; member < count; member++) {
        for (int which = 0; which < GATHERINGS; which++) {
            struct gathering *own = &planned[member][which];
            struct bytes *wanted = &expected[member][which];
            if (!failing_at) {
                assert_int_equal(own->taken.count, wanted->count);
                assert_memory_equal(own->taken.at, wanted->at, wanted->count);
            }
            ARRAY_FREE(&own->given);
            ARRAY_FREE(&own->taken);
            ARRAY_FREE(wanted);
        }
    }
    return members;
}

TEST(each_leader_gets_its_run_in_order_in_two_messages_a_doubling)
{
    for (int count = 1, doublings = 0; count <= MAX_MEMBERS; count++) {
        doublings += count > 1 << doublings;
        struct members members = run(count, 0, 0);
        for (int member = 0; member < count; member++)
            assert_in_range(members.messages[member], 0, 2 * doublings);
    }
}

TEST(a_member_that_fails_at_any_point_holds_no_one_up)
{
    int messages = run(9, 0, 0).messages[4];
    assert_true(messages > 3);
    for (int at = 1; at <= messages; at++) {
        struct members members = run(9, 4, at);
        for (int i = 0; i < 9; i++)
            assert_int_equal(members.failed[i], i == 4);
    }
}

RUN(CASE(each_leader_gets_its_run_in_order_in_two_messages_a_doubling),
    CASE(a_member_that_fails_at_any_point_holds_no_one_up))
