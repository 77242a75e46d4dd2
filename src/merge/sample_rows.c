#include "merge/sample_rows.h"

#include "merge/stream_rows.h"

static int64_t sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static void add_sample(struct conversion *conversion, struct sample_rows *seen,
                       const struct pc_sample_record *sample)
{
    struct definitions *defined = &conversion->definitions;
    bool is_new;
    int64_t key[] = {sample->device, sample->function, sample->offset, sample->stall};
    int64_t index = keyed_row(conversion, TABLE_gpu_pc_samples, &seen->samples, key, 4, &is_new);
    if (is_new)
        SHARE_ADD(conversion->share, gpu_pc_samples, .rank = conversion->rank,
                  .device = device_row(conversion, sample->device),
                  .function = defined_function(defined, sample->function),
                  .pc_offset = sample->offset, .stall = defined_string(defined, sample->stall));
    struct gpu_pc_samples_row *row =
        rows_edit(conversion->share->tables[TABLE_gpu_pc_samples], index);
    row->count = sum(row->count, sample->count);
    row->not_issued = sum(row->not_issued, sample->not_issued);
}

static void add_sampling(struct conversion *conversion, struct sample_rows *seen,
                         const struct pc_sampling_record *sampling)
{
    bool is_new;
    int64_t key[] = {sampling->device, sampling->mode, sampling->period};
    int64_t index = keyed_row(conversion, TABLE_gpu_pc_sampling, &seen->samplers, key, 3, &is_new);
    if (is_new)
        SHARE_ADD(conversion->share, gpu_pc_sampling, .rank = conversion->rank,
                  .device = device_row(conversion, sampling->device),
                  .mode = defined_string(&conversion->definitions, sampling->mode),
                  .period_cycles = sampling->period);
    struct gpu_pc_sampling_row *row =
        rows_edit(conversion->share->tables[TABLE_gpu_pc_sampling], index);
    row->total = sum(row->total, sampling->total);
    row->dropped = sum(row->dropped, sampling->dropped);
    row->non_user = sum(row->non_user, sampling->non_user);
}

bool sample_rows_take(struct conversion *conversion, struct sample_rows *seen,
                      const struct record *record)
{
    if (record->kind == KIND_pc_sample)
        add_sample(conversion, seen, &record->pc_sample);
    else if (record->kind == KIND_pc_sampling)
        add_sampling(conversion, seen, &record->pc_sampling);
    else
        return false;
    return true;
}

void sample_rows_end(struct sample_rows *seen)
{
    dictionary_free(&seen->samples);
    dictionary_free(&seen->samplers);
}
