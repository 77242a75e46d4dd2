/* Generated items, carried between members that are threads. */
#include "merge/route.h"

#include "members.h"
#include "unit.h"

static const char *const folders[] = {"/tmp", NULL};

struct item {
    int64_t to, from, number;
};

struct traffic {
    /* Each member sends `each` items to the members at most `reach` away, itself included. */
    int64_t each, reach;
    int64_t arrived[MAX_MEMBERS][MAX_MEMBERS], wrong[MAX_MEMBERS];
};

static void exchange(const struct link *link, void *context)
{
    struct traffic *traffic = context;
    struct rows *items = rows_new(sizeof(struct item), folders);
    for (int64_t number = 0; number < traffic->each; number++)
        for (int to = 0; to < link->members; to++)
            if (abs(to - link->member) <= traffic->reach)
                *(struct item *)rows_append(items) = (struct item){to, link->member, number};
    items = route(link, items);
    for (int64_t i = 0; has_item(items, i); i++) {
        const struct item *item = rows_at(items, i);
        int64_t *before = &traffic->arrived[link->member][item->from];
        traffic->wrong[link->member] += item->to != link->member || item->number != (*before)++;
    }
    rows_free(items);
}

static struct members carry(int count, int64_t each, int64_t reach)
{
    struct traffic traffic = {.each = each, .reach = reach};
    struct members members = {.count = count, .work = exchange, .context = &traffic};
    members_run(&members);
    for (int to = 0; to < count; to++) {
        assert_false(members.failed[to]);
        assert_int_equal(traffic.wrong[to], 0);
        for (int from = 0; from < count; from++)
            assert_int_equal(traffic.arrived[to][from], abs(to - from) <= reach ? each : 0);
    }
    members.context = NULL;
    return members;
}

TEST(every_item_arrives_once_and_in_its_senders_order)
{
    for (int count = 1; count <= 18; count++)
        carry(count, 100, count);
    carry(5, 0, 5);
}

TEST(a_batch_may_end_anywhere_near_its_size)
{
    for (int64_t each = 665; each <= 690; each++)
        carry(2, each, 1);
}

TEST(more_than_fits_in_memory_goes_in_small_messages)
{
    struct members members = carry(2, ROWS_PAGES * ROWS_PER_PAGE + 1000, 1);
    assert_in_range(members.largest_message, 1, 16 << 10);
}

TEST(what_neighbours_exchange_reaches_no_one_else)
{
    struct members members = carry(MAX_MEMBERS, 1000, 1);
    for (int i = 1; i + 1 < MAX_MEMBERS; i++)
        assert_int_equal(members.taken[i], sizeof(struct item) * 2 * 1000);
}

TEST(a_member_that_fails_at_any_point_holds_no_one_up)
{
    int messages = carry(6, 500, 6).messages[2];
    assert_true(messages > 6);
    for (int at = 1; at <= messages; at++) {
        struct traffic traffic = {.each = 500, .reach = 6};
        struct members members = {.count = 6, exchange, &traffic, .failing = 2, .failing_at = at};
        members_run(&members);
        for (int i = 0; i < 6; i++)
            assert_int_equal(members.failed[i], i == 2);
    }
}

RUN(CASE(every_item_arrives_once_and_in_its_senders_order),
    CASE(a_batch_may_end_anywhere_near_its_size),
    CASE(more_than_fits_in_memory_goes_in_small_messages),
    CASE(what_neighbours_exchange_reaches_no_one_else),
    CASE(a_member_that_fails_at_any_point_holds_no_one_up))
