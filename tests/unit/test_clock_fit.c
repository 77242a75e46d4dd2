#include "unit.h"

#include "core/clock_fit.h"

#define SECOND INT64_C(1000000000)
#define EPOCH (INT64_C(1800000000) * SECOND)

/* A generated counter of 2.5 ticks a nanosecond, give or take its drift. */
struct counter {
    int64_t offset, ppm;
};

static int64_t reading(struct counter counter, int64_t time)
{
    return counter.offset + time * 5 / 2 + time / 400 * counter.ppm / 1000;
}

/* The peer's counter is the true time. Each way takes `least` and up to `jitter` more. */
static struct clock_point measure(struct counter ours, int64_t time, int64_t least_there,
                                  int64_t least_back, int64_t jitter)
{
    struct clock_exchange exchanges[100];
    for (size_t i = 0; i < COUNT_OF(exchanges); i++) {
        exchanges[i].sent = reading(ours, time);
        exchanges[i].peer = time += least_there + random_below(jitter);
        time += least_back + random_below(jitter);
        exchanges[i].received = reading(ours, time);
    }
    struct clock_offset offset = clock_offset_of(exchanges, COUNT_OF(exchanges));
    return (struct clock_point){offset.counter, EPOCH + offset.peer, offset.error * 401 / 1000 + 1};
}

static int64_t miss(const struct clock_map *map, struct counter ours, int64_t time)
{
    return llabs(clock_map_time(map, reading(ours, time)) - EPOCH - time);
}

TEST(a_day_of_drift_is_corrected_to_within_the_jitter)
{
    struct counter ours = {7200 * SECOND, -200};
    int64_t day = 86400 * SECOND;
    struct clock_map map =
        clock_fit(measure(ours, SECOND, 900, 900, 400), measure(ours, day, 900, 900, 400), 0.4);
    for (int64_t time = 0; time <= day; time += day / 16) {
        assert_in_range(miss(&map, ours, time), 0, 100);
        assert_in_range(clock_map_error(&map, reading(ours, time)), 900, 1200);
    }
}

TEST(the_bound_holds_for_any_delays_and_any_length_of_run)
{
    for (int trial = 0; trial < 3000; trial++) {
        struct counter ours = {random_below(SECOND << 16), random_below(1801) - 900};
        int64_t there = random_below(2 << random_below(20));
        int64_t back = random_below(2 << random_below(20));
        int64_t later = SECOND + 110 * (there + back + 2000) + random_below(2L << random_below(44));
        struct clock_point first = measure(ours, SECOND, there, back, 1000);
        struct clock_point last = trial % 5 ? measure(ours, later, back, there, 1000) : first;
        struct clock_map map = clock_fit(first, last, 0.4);
        int64_t times[] = {0, SECOND, (SECOND + later) / 2, later, later + SECOND};
        for (size_t i = 0; i < COUNT_OF(times); i++)
            assert_in_range(miss(&map, ours, times[i]), 0,
                            clock_map_error(&map, reading(ours, times[i])) + 2);
    }
}

TEST(two_close_measurements_do_not_distort_durations)
{
    struct clock_map map = clock_fit((struct clock_point){0, EPOCH, 400000},
                                     (struct clock_point){1000000, EPOCH + 300000, 400000}, 1);
    assert_true(map.rate >= 1 - CLOCK_DRIFT_LIMIT && map.rate <= 1 + CLOCK_DRIFT_LIMIT);
}

TEST(one_counter_is_told_from_two)
{
    struct clock_exchange same[] = {{100, 130, 200}, {200, 260, 280}};
    struct clock_exchange ahead[] = {{100, 130, 200}, {200, 281, 280}};
    assert_int_equal(clock_offset_of(same, 2).same_within, 30);
    assert_int_equal(clock_offset_of(ahead, 2).same_within, -1);
}

RUN(CASE(a_day_of_drift_is_corrected_to_within_the_jitter),
    CASE(the_bound_holds_for_any_delays_and_any_length_of_run),
    CASE(two_close_measurements_do_not_distort_durations), CASE(one_counter_is_told_from_two))
