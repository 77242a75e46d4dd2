/* Generated data: hosts whose counters and wall clocks are known functions of the true time. */
#include "unit.h"

#include "merge/unlinked_clock.h"

#define SECOND INT64_C(1000000000)
#define EPOCH (1700000000 * SECOND)

struct host {
    uint64_t counter_id;
    int64_t counter_zero, wall_offset, wall_error;
    double ticks_per_ns;
};

static const struct host here = {1, 5000, 0, 2000000, 2.5};
static struct spool_header reference;
static struct spool_header own;

static struct clock_pair pair_at(struct host host, int64_t time)
{
    return (struct clock_pair){host.counter_zero + (int64_t)((double)time * host.ticks_per_ns),
                               time, EPOCH + time + host.wall_offset};
}

static void record(struct spool_header *header, struct host host, int64_t from, int64_t until)
{
    header->rank = header == &own;
    header->started = pair_at(host, from);
    header->pairs[0] = pair_at(host, until);
    header->unlinked =
        (struct spool_unlinked){.counter_id = host.counter_id, .wall_error_ns = host.wall_error};
}

/* A process on that host, which outlasts the reference at both ends. Gives its largest bound. */
static int64_t bound_of(struct host host, enum clock_basis expected)
{
    struct spool_clock clock;
    record(&reference, here, 10 * SECOND, 20 * SECOND);
    record(&own, host, 9 * SECOND, 22 * SECOND);
    assert_int_equal(unlinked_clock(&own, &reference, &clock), expected);
    int64_t largest = 0;
    for (int64_t time = 9 * SECOND; time <= 22 * SECOND; time += SECOND / 4) {
        int64_t counter = pair_at(host, time).counter;
        int64_t bound = clock_map_error(&clock.map, counter);
        assert_true(llabs(clock_map_time(&clock.map, counter) - EPOCH - time) <= bound);
        largest = bound > largest ? bound : largest;
    }
    return largest;
}

TEST(one_counter_is_exact)
{
    assert_in_range(bound_of(here, BASIS_COUNTER), 0, 5);
}

TEST(synchronised_hosts_are_as_good_as_their_kernels_say)
{
    struct host host = {2, 77 * SECOND, -2900000, 3000000, 3.1};
    assert_in_range(bound_of(host, BASIS_SYNCHRONISED_WALL), 5000000, 7100000);
}

TEST(a_host_that_is_not_synchronised_is_allowed_a_second)
{
    struct host host = {2, 77 * SECOND, 900000000, -1, 3.1};
    assert_in_range(bound_of(host, BASIS_ANY_WALL), SECOND, SECOND + 5000000);
}

TEST(a_counter_that_contradicts_its_id_is_not_shared)
{
    struct host copy = here;
    copy.counter_zero += SECOND;
    assert_in_range(bound_of(copy, BASIS_SYNCHRONISED_WALL), 4000000, 6100000);
}

RUN(CASE(one_counter_is_exact), CASE(synchronised_hosts_are_as_good_as_their_kernels_say),
    CASE(a_host_that_is_not_synchronised_is_allowed_a_second),
    CASE(a_counter_that_contradicts_its_id_is_not_shared))
