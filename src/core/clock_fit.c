#include "core/clock_fit.h"

#include <stdlib.h>

static double magnitude(double value)
{
    return value < 0 ? -value : value;
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static int64_t round_trip(const struct clock_exchange *exchange)
{
    return exchange->received - exchange->sent;
}

static int by_round_trip(const void *a, const void *b)
{
    return (round_trip(a) > round_trip(b)) - (round_trip(a) < round_trip(b));
}

/* One counter cannot show the pong before the ping, or after its own arrival. */
static int64_t same_counter_within(const struct clock_exchange *exchanges, size_t count)
{
    int64_t there = INT64_MAX;
    int64_t back = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        if (exchanges[i].peer - exchanges[i].sent < there)
            there = exchanges[i].peer - exchanges[i].sent;
        if (exchanges[i].received - exchanges[i].peer < back)
            back = exchanges[i].received - exchanges[i].peer;
    }
    if (there < 0 || back < 0)
        return -1;
    return there > back ? there : back;
}

/* Both counters are linear in time, so the mean of true pairs of readings is a true pair, and the
 * mean of the half round trips bounds its error. */
struct clock_offset clock_offset_of(struct clock_exchange *exchanges, size_t count)
{
    qsort(exchanges, count, sizeof *exchanges, by_round_trip);
    const struct clock_exchange *best = &exchanges[0];
    int64_t accepted = round_trip(best) + round_trip(best) / 8;
    int64_t used = 0;
    int64_t ours = 0;
    int64_t theirs = 0;
    int64_t trips = 0;
    do {
        const struct clock_exchange *exchange = &exchanges[used++];
        ours += (exchange->sent - best->sent) + (exchange->received - best->sent);
        theirs += exchange->peer - best->peer;
        trips += round_trip(exchange);
    } while ((size_t)used < count / 4 && round_trip(&exchanges[used]) <= accepted);
    return (struct clock_offset){
        .counter = best->sent + ours / (2 * used),
        .peer = best->peer + theirs / used,
        .error = trips / (2 * used) + 3, /* each of the three divisions rounds */
        .round_trip = round_trip(best),
        .same_within = same_counter_within(exchanges, count),
    };
}

double clock_rate_between(struct clock_pair early, struct clock_pair late)
{
    if (late.counter <= early.counter || late.monotonic_ns <= early.monotonic_ns)
        return 1;
    return ((double)late.monotonic_ns - (double)early.monotonic_ns) /
           ((double)late.counter - (double)early.counter);
}

struct clock_map clock_fit(struct clock_point first, struct clock_point last, double rate)
{
    double span = (double)(last.counter - first.counter);
    double gained = (double)(last.time - first.time);
    double slowest = rate * (1 - CLOCK_DRIFT_LIMIT);
    double fastest = rate * (1 + CLOCK_DRIFT_LIMIT);
    if (span > 0) {
        double doubt = (double)(first.error + last.error);
        double least = (gained - doubt) / span;
        double most = (gained + doubt) / span;
        /* What was measured counts for more than what is assumed. */
        bool contradicts = least > fastest || most < slowest;
        slowest = contradicts || least > slowest ? least : slowest;
        fastest = contradicts || most < fastest ? most : fastest;
    }
    double fitted = (slowest + fastest) / 2;
    double missed = (gained - fitted * span) / 2;
    return (struct clock_map){
        .first = first.counter,
        .last = last.counter,
        .time = first.time + (int64_t)missed,
        .rate = fitted,
        .rate_error = (fastest - slowest) / 2,
        .first_error = (double)first.error + magnitude(missed),
        .last_error = (double)last.error + magnitude(missed),
    };
}

int64_t clock_map_error(const struct clock_map *map, int64_t counter)
{
    double before = (double)map->first - (double)counter;
    double after = (double)counter - (double)map->last;
    double error;
    if (before >= 0)
        error = map->first_error + before * map->rate_error;
    else if (after >= 0)
        error = map->last_error + after * map->rate_error;
    else
        error = (map->first_error * after + map->last_error * before) / (before + after);
    /* Stamps are rounded to whole nanoseconds, once in the fit and once in the mapping. */
    return error < 0x1p60 ? (int64_t)larger(error, 0) + 3 : INT64_C(1) << 60;
}
