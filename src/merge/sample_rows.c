#include "merge/sample_rows.h"

#include "core/failure.h"
#include "merge/sample_places.h"
#include "merge/stream_rows.h"

static int64_t sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static void close_samples(struct open_samples *open)
{
    dictionary_free(&open->keys);
    ARRAY_FREE(&open->rows);
}

/* A launch's samples come together, so memory does not grow with the launches. */
static struct open_samples *open_for(struct sample_rows *seen, int64_t launch)
{
    if (launch == SAMPLE_NO_LAUNCH)
        return &seen->continuous;
    if (launch != seen->launch)
        close_samples(&seen->of_launch);
    seen->launch = launch;
    return &seen->of_launch;
}

/* Until sample_rows_end, `cubin` holds the number of the instruction. */
void sample_rows_add(struct conversion *conversion, struct sample_rows *seen,
                     const struct pc_sample_record *sample, int64_t launch)
{
    struct definitions *defined = &conversion->definitions;
    struct rows *rows = conversion->share->tables[TABLE_gpu_pc_samples];
    struct open_samples *open = open_for(seen, launch);
    struct instruction at = {sample->crc, sample->function, sample->symbol, sample->offset};
    int32_t instruction = dictionary_add(&seen->instructions, &at, sizeof at);
    int64_t key[] = {sample->device, instruction, sample->stall};
    int32_t id = dictionary_add(&open->keys, key, sizeof key);
    if (failure())
        return;
    if ((size_t)id == open->rows.count) {
        if (!ARRAY_PUSH(&open->rows, rows->count))
            return;
        SHARE_ADD(conversion->share, gpu_pc_samples, .rank = conversion->rank,
                  .device = device_row(conversion, sample->device),
                  .function = defined_function(defined, sample->function),
                  .pc_offset = sample->offset, .stall = defined_string(defined, sample->stall),
                  .cubin = instruction, .call = launch);
    }
    struct gpu_pc_samples_row *row = rows_edit(rows, open->rows.at[id]);
    row->count = sum(row->count, sample->count);
    row->not_issued = sum(row->not_issued, sample->not_issued);
}

static struct gpu_pc_sampling_row *sampler_row(struct conversion *conversion,
                                               struct sample_rows *seen, int64_t device,
                                               int64_t mode, int64_t period)
{
    bool is_new;
    int64_t key[] = {device, mode, period};
    int64_t index = keyed_row(conversion, TABLE_gpu_pc_sampling, &seen->samplers, key, 3, &is_new);
    if (is_new)
        SHARE_ADD(conversion->share, gpu_pc_sampling, .rank = conversion->rank,
                  .device = device_row(conversion, device),
                  .mode = defined_string(&conversion->definitions, mode), .period_cycles = period);
    return rows_edit(conversion->share->tables[TABLE_gpu_pc_sampling], index);
}

static void add_sampling(struct conversion *conversion, struct sample_rows *seen,
                         const struct pc_sampling_record *sampling)
{
    struct gpu_pc_sampling_row *row =
        sampler_row(conversion, seen, sampling->device, sampling->mode, sampling->period);
    row->total = sum(row->total, sampling->total);
    row->dropped = sum(row->dropped, sampling->dropped);
    row->non_user = sum(row->non_user, sampling->non_user);
}

static int64_t recorded_time(const struct conversion *conversion, int64_t counter)
{
    return within(clock_map_time(&conversion->clock, counter), conversion->from, conversion->until);
}

static void add_overflow(struct conversion *conversion, struct sample_rows *seen,
                         const struct pc_overflow_record *gap)
{
    struct rows *losses = conversion->share->tables[TABLE_losses];
    int64_t key[] = {gap->device, gap->since};
    int32_t id = dictionary_add(&seen->gaps, key, sizeof key);
    if ((size_t)id == seen->gap_rows.count && ARRAY_PUSH(&seen->gap_rows, losses->count)) {
        int64_t start = recorded_time(conversion, gap->since);
        share_add_loss(conversion->share,
                       (struct losses_row){conversion->rank, start, start, 0, 0, -1},
                       TABLE_gpu_pc_samples, LOSS_SAMPLE_BUFFER);
        sampler_row(conversion, seen, gap->device, gap->mode, gap->period)->overflows++;
    }
    if (failure())
        return;
    struct losses_row *loss = rows_edit(losses, seen->gap_rows.at[id]);
    int64_t end = recorded_time(conversion, gap->until);
    if (end > loss->end)
        loss->end = end;
}

bool sample_rows_take(struct conversion *conversion, struct sample_rows *seen,
                      const struct record *record)
{
    if (record->kind == KIND_pc_sampling)
        add_sampling(conversion, seen, &record->pc_sampling);
    else if (record->kind == KIND_pc_overflow)
        add_overflow(conversion, seen, &record->pc_overflow);
    else if (record->kind == KIND_cubin_part)
        cubin_rows_take(conversion->share, &seen->cubins, record);
    else
        return false;
    return true;
}

void sample_rows_end(struct conversion *conversion, struct sample_rows *seen)
{
    struct rows *rows = conversion->share->tables[TABLE_gpu_pc_samples];
    int64_t first = first_row(conversion, TABLE_gpu_pc_samples);
    struct sample_place *places =
        sample_places_find(conversion, &seen->cubins, &seen->instructions);
    for (int64_t i = first; places && i < rows->count; i++) {
        struct gpu_pc_samples_row *row = rows_edit(rows, i);
        if (failure())
            break;
        struct sample_place place = places[row->cubin];
        row->cubin = place.cubin;
        row->file = place.own.file;
        row->line = place.own.line;
        row->source = place.own.source;
        row->outer_file = place.outer.file;
        row->outer_line = place.outer.line;
        row->outer_source = place.outer.source;
    }
    sort_own_rows(conversion, TABLE_gpu_pc_samples, "call");
    free(places);
    close_samples(&seen->continuous);
    close_samples(&seen->of_launch);
    dictionary_free(&seen->instructions);
    dictionary_free(&seen->samplers);
    dictionary_free(&seen->gaps);
    ARRAY_FREE(&seen->gap_rows);
    cubin_rows_free(&seen->cubins);
}
