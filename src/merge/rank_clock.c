#include "merge/rank_clock.h"

#include "merge/unlinked_clock.h"

#include <stdlib.h>

static struct clock_map own_line(const struct spool_header *header)
{
    if (header->clock.phases == CLOCK_PHASES)
        return header->clock.map;
    struct clock_point only = header->clock.measurements[PHASE_INIT].point;
    if (header->clock.phases == 0)
        only = (struct clock_point){header->started.counter, header->started.unix_ns,
                                    UNMEASURED_OFFSET_NS};
    return clock_fit(only, only, clock_rate_between(header->started, spool_latest_pair(header)));
}

/* A copy of a running machine has its boot id and not its counter, so the measurement must agree.
 */
static bool reads_counter_of(const struct spool_header *own, const struct spool_header *reference,
                             const struct clock_map *line)
{
    struct clock_point point = own->clock.measurements[PHASE_INIT].point;
    return own->unlinked.counter_id && own->unlinked.counter_id == reference->unlinked.counter_id &&
           llabs(clock_map_time(line, point.counter) - point.time) <= point.error;
}

struct clock_map rank_clock(const struct spool_header *own, const struct spool_header *reference)
{
    if (own->clock.phases != 1 || !reference || reference->rank != 0 ||
        reference->clock.phases == 0 || reference->unlinked.applies)
        return own_line(own);
    struct clock_map line = own_line(reference);
    if (own->rank != 0 && !reads_counter_of(own, reference, &line))
        return own_line(own);
    line.rate_error = 0;
    line.first_error = line.last_error = (double)own->clock.measurements[PHASE_INIT].point.error;
    return line;
}
