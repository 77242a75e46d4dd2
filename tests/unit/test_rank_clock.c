/* Generated data: the spools of ranks that were killed a day after their one measurement. */
#include "unit.h"

#include "merge/rank_clock.h"

#define EPOCH (1700000000 * SECOND_NS)
#define DAY (86400 * SECOND_NS)

enum { TICKS_PER_NS = 3, MEASURED_WITHIN = 600 };

static struct spool_header first;
static struct spool_header own;

static struct clock_pair pair_at(int64_t time)
{
    return (struct clock_pair){time * TICKS_PER_NS, time, EPOCH + time};
}

static void kill_after_a_day(struct spool_header *header, int rank)
{
    *header = (struct spool_header){.rank = rank, .pairs = {pair_at(DAY)}, .started = pair_at(0)};
    header->unlinked.counter_id = 7;
    header->clock.phases = 1;
    int64_t measured = SECOND_NS + rank * INT64_C(100000);
    header->clock.measurements[PHASE_INIT].point = (struct clock_point){
        pair_at(measured).counter, EPOCH + measured, rank ? MEASURED_WITHIN : 0};
}

static void kill_both(void)
{
    kill_after_a_day(&first, 0);
    kill_after_a_day(&own, 1);
}

static int64_t last_bound(const struct spool_header *header, const struct spool_header *reference)
{
    struct clock_map map = rank_clock(header, reference);
    int64_t bound = clock_map_error(&map, pair_at(DAY).counter);
    assert_true(llabs(clock_map_time(&map, pair_at(DAY).counter) - EPOCH - DAY) <= bound);
    return bound;
}

static void assert_may_have_drifted(const struct spool_header *reference)
{
    assert_in_range(last_bound(&own, reference), 86 * SECOND_NS, 87 * SECOND_NS);
}

TEST(rank_0_and_those_on_its_counter_do_not_drift)
{
    kill_both();
    assert_in_range(last_bound(&first, &first), 0, 5);
    assert_in_range(last_bound(&own, &first), MEASURED_WITHIN, MEASURED_WITHIN + 5);
}

TEST(a_rank_that_died_early_keeps_the_rate_of_rank_0)
{
    kill_both();
    own.pairs[0] = pair_at(2 * SECOND_NS);
    own.pairs[0].monotonic_ns += 100000;
    assert_in_range(last_bound(&own, &first), MEASURED_WITHIN, MEASURED_WITHIN + 5);
}

TEST(another_counter_or_an_unknown_one_may_drift)
{
    kill_both();
    own.unlinked.counter_id++;
    assert_may_have_drifted(&first);
    own.unlinked.counter_id = first.unlinked.counter_id = 0;
    assert_may_have_drifted(&first);
}

TEST(a_measurement_that_contradicts_the_counters_id_counts_for_more)
{
    kill_both();
    own.clock.measurements[PHASE_INIT].point.time += MEASURED_WITHIN + 5;
    assert_may_have_drifted(&first);
}

TEST(only_a_rank_0_that_has_measured_defines_the_clock)
{
    kill_both();
    assert_may_have_drifted(NULL);
    assert_may_have_drifted(&own);
    first.clock.phases = 0;
    assert_may_have_drifted(&first);
}

RUN(CASE(rank_0_and_those_on_its_counter_do_not_drift),
    CASE(a_rank_that_died_early_keeps_the_rate_of_rank_0),
    CASE(another_counter_or_an_unknown_one_may_drift),
    CASE(a_measurement_that_contradicts_the_counters_id_counts_for_more),
    CASE(only_a_rank_0_that_has_measured_defines_the_clock))
