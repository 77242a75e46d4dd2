#include "merge/header_reader.h"

#include "core/array.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/records.h"

#include <fcntl.h>

/* No counter is slower. */
#define MAX_TICK_NS 1e6

static bool plausible(int64_t value)
{
    return value >= 0 && value < INT64_C(1) << 62;
}

static bool clock_is_plausible(const struct spool_header *header)
{
    const struct spool_clock *clock = &header->clock;
    bool sound = clock->phases <= CLOCK_PHASES && plausible(clock->map.time) &&
                 plausible(header->started.unix_ns) && plausible(header->started.counter) &&
                 header->unlinked.wall_error_ns < INT64_C(1) << 50;
    if (clock->phases == CLOCK_PHASES)
        sound &= clock->map.rate > 0 && clock->map.rate < MAX_TICK_NS;
    for (size_t i = 0; i < CLOCK_PHASES; i++) {
        const struct clock_point *point = &clock->measurements[i].point;
        sound &= plausible(point->counter) && plausible(point->time) && plausible(point->error);
    }
    return sound;
}

/* From `losses` on, the header of version 1 is this. */
static bool upgrade_version_1(struct spool_header *header)
{
    enum { TABLES = 64, CAUSES = 16 };
    struct {
        struct {
            int64_t count, start, end;
        } losses[TABLES * CAUSES];
        int64_t backdated;
        struct spool_unlinked unlinked;
    } *old = allocate(1, sizeof *old);
    static_assert(sizeof *old <= sizeof header->losses && TABLES * CAUSES <= SPOOL_MAX_TALLIES,
                  "all of it has been read, and has room");
    if (!old)
        return false;
    memcpy(old, header->losses, sizeof *old);
    memset(header->losses, 0, sizeof header->losses);
    header->backdated = old->backdated;
    header->unlinked = old->unlinked;
    for (uint32_t i = 0; i < TABLES * CAUSES; i++) {
        uint64_t key = loss_key(i / CAUSES, i % CAUSES);
        int at = old->losses[i].count ? spool_find_tally(header, key) : -1;
        if (at >= 0)
            header->losses[at] = (struct loss_tally){key, old->losses[i].count,
                                                     old->losses[i].start, old->losses[i].end};
    }
    free(old);
    header->identity = spool_identity(header);
    return true;
}

bool spool_read_header(int live_fd, struct spool_header *header)
{
    /* Most of `live` is reserved and unused, and reading ahead would fill the cache with zeros. */
    posix_fadvise(live_fd, 0, 0, POSIX_FADV_RANDOM);
    memset(header, 0, sizeof *header);
    size_t size = file_read_at(live_fd, header, sizeof *header, 0);
    if (memcmp(header->magic, SPOOL_MAGIC, sizeof header->magic) != 0)
        return fail("it is not a spool, or its rank died before it began to record");
    if (header->version > SPOOL_VERSION)
        return fail("it has version %u, and this ranktrace reads up to %d", header->version,
                    SPOOL_VERSION);
    if (header->version == 1 && !upgrade_version_1(header))
        return false;
    bool sound = size >= offsetof(struct spool_header, backdated) &&
                 header->identity == spool_identity(header) && header->rank >= 0 &&
                 header->rank < header->ranks && header->ranks <= SPOOL_MAX_RANKS &&
                 clock_is_plausible(header);
    for (size_t kind = 0; kind < SPOOL_MAX_KINDS; kind++)
        sound &= header->field_counts[kind] <= RECORD_MAX_FIELDS;
    return sound || fail("its header is damaged");
}

struct loss_tally spool_losses(const struct spool_header *header, enum table table,
                               enum loss_cause cause)
{
    int at = spool_find_tally(header, loss_key(table, cause));
    bool sound = at >= 0 && header->losses[at].key && header->losses[at].count >> 48 == 0;
    return sound ? header->losses[at] : (struct loss_tally){0};
}
