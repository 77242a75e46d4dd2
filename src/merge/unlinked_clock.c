#include "merge/unlinked_clock.h"

/* What two readings of one wall clock may seem to differ by, drift apart. */
enum { READING_SLACK_NS = 1000000 };

/* Here and below, in floating point since the pairs of a damaged spool may be anything. */
static double apart(int64_t a, int64_t b)
{
    return a > b ? (double)((uint64_t)a - (uint64_t)b) : (double)((uint64_t)b - (uint64_t)a);
}

static int64_t bounded(double ns)
{
    return ns < 0x1p58 ? (int64_t)ns + 1 : INT64_C(1) << 58;
}

/* The last pair, unless it is out of all reason. */
static struct clock_pair last_pair(const struct spool_header *header)
{
    struct clock_pair first = header->started;
    struct clock_pair last = spool_latest_pair(header);
    bool sound = last.counter >= first.counter && apart(last.counter, first.counter) < 0x1p58 &&
                 apart(last.monotonic_ns, first.monotonic_ns) < 0x1p58 &&
                 apart(last.unix_ns, first.unix_ns) < 0x1p58;
    return sound ? last : first;
}

static struct clock_map defined_by(const struct spool_header *reference)
{
    struct clock_pair first = reference->started;
    struct clock_pair last = last_pair(reference);
    return clock_fit((struct clock_point){first.counter, first.unix_ns, 0},
                     (struct clock_point){
                         last.counter, first.unix_ns + (last.monotonic_ns - first.monotonic_ns), 0},
                     clock_rate_between(first, last));
}

/* A copy of a running machine has its boot id and not its counter, so the wall clock must agree. */
static bool fits(const struct clock_map *map, struct clock_pair pair)
{
    return apart(clock_map_time(map, pair.counter), pair.unix_ns) <=
           READING_SLACK_NS + apart(pair.unix_ns, map->time) * CLOCK_DRIFT_LIMIT;
}

static int64_t wall_error(const struct spool_header *header)
{
    int64_t error = header->unlinked.wall_error_ns;
    return error > 0 ? error : UNMEASURED_OFFSET_NS;
}

/* Both wall clocks may be off. So may the cluster clock from the reference's: by what was seen at
 * the end of its recording, and outside that recording by the drift. */
static struct clock_point by_wall_clock(const struct spool_header *own,
                                        const struct spool_header *reference,
                                        const struct clock_map *map, struct clock_pair pair)
{
    struct clock_pair first = reference->started;
    struct clock_pair last = last_pair(reference);
    double outside = pair.unix_ns < first.unix_ns  ? apart(pair.unix_ns, first.unix_ns)
                     : pair.unix_ns > last.unix_ns ? apart(pair.unix_ns, last.unix_ns)
                                                   : 0;
    double error = (double)(wall_error(own) + wall_error(reference)) +
                   apart(clock_map_time(map, last.counter), last.unix_ns) +
                   outside * CLOCK_DRIFT_LIMIT;
    return (struct clock_point){pair.counter, pair.unix_ns, bounded(error)};
}

enum clock_basis unlinked_clock(const struct spool_header *own,
                                const struct spool_header *reference, struct spool_clock *clock)
{
    struct clock_pair pairs[CLOCK_PHASES] = {own->started, last_pair(own)};
    struct clock_map map = defined_by(reference);
    bool defines = own == reference || own->rank == reference->rank;
    bool shared = !defines && own->unlinked.counter_id &&
                  own->unlinked.counter_id == reference->unlinked.counter_id &&
                  fits(&map, pairs[PHASE_INIT]) && fits(&map, pairs[PHASE_FINALIZE]);

    *clock = (struct spool_clock){.phases = CLOCK_PHASES, .tsc = own->clock.tsc, .map = map};
    for (enum clock_phase phase = 0; phase < CLOCK_PHASES; phase++) {
        int64_t counter = pairs[phase].counter;
        clock->measurements[phase] = (struct clock_measurement){
            .point = defines || shared
                         ? (struct clock_point){counter, clock_map_time(&map, counter), 0}
                         : by_wall_clock(own, reference, &map, pairs[phase]),
            .peer = defines ? -1 : reference->rank,
            .shared = shared};
    }
    if (defines || shared)
        return BASIS_COUNTER;
    clock->map =
        clock_fit(clock->measurements[PHASE_INIT].point, clock->measurements[PHASE_FINALIZE].point,
                  clock_rate_between(pairs[PHASE_INIT], pairs[PHASE_FINALIZE]));
    return own->unlinked.wall_error_ns > 0 && reference->unlinked.wall_error_ns > 0
               ? BASIS_SYNCHRONISED_WALL
               : BASIS_ANY_WALL;
}
