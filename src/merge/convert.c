#include "merge/convert.h"

#include "core/failure.h"
#include "merge/rank_clock.h"
#include "merge/replay.h"
#include "merge/unlinked_clock.h"
#include "merge/window_rows.h"

static int64_t first_counter(const struct spool_header *header)
{
    return (int64_t)((uint64_t)header->started.counter - (uint64_t)header->backdated);
}

static bool breaks_counting(enum table table)
{
    return table == TABLE_mpi_calls || table == TABLE_mpi_sends || table == TABLE_mpi_receives ||
           table == TABLE_mpi_collectives;
}

static void add_counted_losses(struct conversion *conversion)
{
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
            struct loss_tally tally = spool_losses(&conversion->spool->header, table, cause);
            if (tally.count == 0)
                continue;
            int64_t start = clock_map_time(&conversion->clock, tally.start);
            int64_t end = clock_map_time(&conversion->clock, tally.end);
            start = greatest(start, conversion->from);
            end = greatest(end, start);
            share_add_loss(conversion->share,
                           (struct losses_row){conversion->rank, start, end, 0, 0, tally.count},
                           table, cause);
            if (breaks_counting(table) && start < conversion->gap)
                conversion->gap = start;
            conversion->until = greatest(conversion->until, end);
        }
    }
}

static void add_clock_rows(struct conversion *conversion)
{
    const struct spool_clock *clock = &conversion->spool->header.clock;
    for (uint32_t phase = 0; phase < clock->phases; phase++) {
        const struct clock_measurement *m = &clock->measurements[phase];
        SHARE_ADD(conversion->share, clock, conversion->rank,
                  share_text(conversion->share, phase == PHASE_INIT ? "init" : "finalize"), m->peer,
                  m->round, m->exchanges, m->round_trip_ns, m->point.counter, m->point.time,
                  m->point.error, m->shared != 0);
    }
}

/* The error is greatest at one end of the recording. */
static int64_t clock_error(const struct conversion *conversion)
{
    const struct clock_map *clock = &conversion->clock;
    double ticks = (double)(conversion->until - clock->time) / clock->rate;
    int64_t last = ticks > 0 && ticks < 0x1p61 ? (int64_t)((uint64_t)clock->first + (uint64_t)ticks)
                                               : clock->first;
    int64_t early = clock_map_error(clock, first_counter(&conversion->spool->header));
    int64_t late = clock_map_error(clock, last);
    return greatest(early, late);
}

static void add_rank_row(struct conversion *conversion)
{
    struct share *share = conversion->share;
    struct definitions *defined = &conversion->definitions;
    const struct spool_header *header = &conversion->spool->header;
    int64_t error = clock_error(conversion);
    SHARE_ADD(share, ranks, .rank = conversion->rank,
              .host = defined_string(defined, defined->process.host),
              .pid = (int32_t)defined->process.pid, .complete = header->complete != 0,
              .recorded_from = conversion->from, .recorded_until = conversion->until,
              .clock_error_ns = error, .gpu_clock_error_ns = error + conversion->gpu_stamp_error,
              .clock = share_text(share, header->clock.tsc ? "tsc" : "monotonic"),
              .program = defined_string(defined, defined->process.program),
              .mpi_library = defined_string(defined, defined->process.mpi_library),
              .cuda_driver_version = (int32_t)defined->cuda.driver,
              .cuda_runtime_version = (int32_t)defined->cuda.runtime,
              .cupti_version = (int32_t)defined->cuda.cupti,
              .process_name = defined_string(defined, defined->process.name),
              .command = defined_string(defined, defined->process.command),
              .launcher_rank = (int32_t)(defined->process.launcher_rank & INT32_MAX) - 1);
    share->incomplete_ranks += !header->complete;
    if (conversion->from < share->earliest)
        share->earliest = conversion->from;
}

static void add_metadata_rows(struct conversion *conversion)
{
    struct definitions *defined = &conversion->definitions;
    for (size_t i = 0; i < defined->metadata.count; i++)
        SHARE_ADD(conversion->share, metadata, conversion->rank,
                  defined_string(defined, defined->metadata.at[i].key),
                  defined_string(defined, defined->metadata.at[i].value));
}

static void give_unlinked_clock(struct share *share, int rank, struct spool_header *header)
{
    const struct spool_header *reference = share->clock_reference ? share->clock_reference : header;
    struct spool_clock clock;
    if (unlinked_clock(header, reference, &clock) == BASIS_ANY_WALL)
        share_add_note(share, rank,
                       "the clock bound is assumed: this rank is placed by the wall "
                       "clock, which a kernel did not report as synchronised; each is "
                       "taken to be right within 1 s");
    header->clock = clock;
}

static void convert_spool(struct share *share, int rank, const struct spool_reader *spool)
{
    struct conversion conversion = {.share = share,
                                    .rank = rank,
                                    .spool = spool,
                                    .clock = rank_clock(&spool->header, share->clock_reference),
                                    .gap = INT64_MAX};
    conversion.from = clock_map_time(&conversion.clock, first_counter(&spool->header));
    conversion.until = clock_map_time(&conversion.clock, spool_latest_pair(&spool->header).counter);
    if (conversion.until < conversion.from)
        conversion.until = conversion.from;
    definitions_read(&conversion.definitions, share, spool);
    if (conversion.definitions.damaged)
        conversion_damaged(&conversion, conversion.from);
    conversion.gpu_stamp_error = (uint32_t)conversion.definitions.cuda.stamp_error_ns;
    for (size_t i = 0; i < conversion.definitions.notes.count; i++)
        SHARE_ADD(share, notes, rank, conversion.definitions.notes.at[i]);

    if (spool->header.clock.phases == 0 && !spool->header.unlinked.applies)
        share_add_note(share, rank,
                       "the clock bound is assumed: this rank ended before its clock was measured, "
                       "and its wall clock is taken to be right within 1 s");
    int64_t last_beat = conversion.until;
    if (spool_may_lag(&spool->header) && last_beat < conversion.gap)
        conversion.gap = last_beat;

    add_counted_losses(&conversion);
    int64_t uncounted = clock_map_time(&conversion.clock, spool->header.uncounted_since);
    if (spool->header.uncounted_since && uncounted < conversion.gap)
        conversion.gap = uncounted;
    replay(&conversion);
    if (conversion.unsaved || (spool_may_lag(&spool->header) && conversion.until > last_beat))
        share_add_loss(share, (struct losses_row){rank, last_beat, conversion.until, 0, 0, -1},
                       TABLE_mpi_calls, LOSS_UNSAVED);
    if (conversion.damaged)
        share_add_loss(share, (struct losses_row){rank, conversion.gap, conversion.until, 0, 0, -1},
                       TABLE_mpi_calls, LOSS_DAMAGED);
    sort_own_rows(&conversion, TABLE_losses, "start");
    window_rows_add(&conversion);
    add_clock_rows(&conversion);
    add_metadata_rows(&conversion);
    add_rank_row(&conversion);
    definitions_free(&conversion.definitions);
}

void convert_rank(struct share *share, int rank, int live_fd, int log_fd)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (!ARRAY_PUSH(&share->rank_starts[table], share->tables[table]->count))
            return;
    if (live_fd < 0) {
        SHARE_ADD(share, ranks, .rank = rank, .launcher_rank = -1);
        share_add_loss(share, (struct losses_row){.rank = rank, .count = -1}, TABLE_mpi_calls,
                       LOSS_NO_SPOOL);
        share->incomplete_ranks++;
        return;
    }
    struct spool_reader *spool = allocate(1, sizeof *spool);
    if (!spool)
        return;
    if (spool_reader_open(spool, live_fd, log_fd)) {
        if (spool->header.unlinked.applies)
            give_unlinked_clock(share, rank, &spool->header);
        convert_spool(share, rank, spool);
    }
    spool_reader_free(spool);
    free(spool);
}
