#include "merge/gpu_rows.h"

#include "merge/rows_sort.h"

struct launch {
    int64_t id, call, start;
    bool awaits_work; /* a graph launch for which none has been found */
};

/* The columns that kernels, copies and memsets begin with. */
#define C(name, kind, target, meaning) column_##kind##_t name;
struct __attribute__((packed)) gpu_work_row {
    GPU_WORK_COLUMNS(C)
};
#undef C

/* Correlation ids have 32 bits and wrap. Records are played back in order of time, so an id is the
 * one nearest to that of the latest call. */
static int64_t unwrap(const struct gpu_rows *gpu, int64_t id)
{
    return gpu->last_id + (int32_t)((uint32_t)id - (uint32_t)gpu->last_id);
}

static int32_t device_of(struct conversion *conversion, int64_t ordinal)
{
    struct definitions *defined = &conversion->definitions;
    struct device_key key = {.row.host = defined_string(defined, defined->process.host),
                             .ordinal = (int32_t)ordinal};
    for (size_t i = 0; i < defined->devices.count; i++) {
        const struct device_record *device = &defined->devices.at[i];
        if (device->ordinal != ordinal)
            continue;
        key.row = (struct gpu_devices_row){
            .host = key.row.host,
            .uuid = defined_string(defined, device->uuid),
            .name = defined_string(defined, device->name),
            .pci_bus_id = defined_string(defined, device->pci_bus_id),
            .compute_major = (int32_t)device->compute_major,
            .compute_minor = (int32_t)device->compute_minor,
            .multiprocessors = (int32_t)device->multiprocessors,
            .threads_per_sm = (int32_t)device->threads_per_sm,
            .registers_per_sm = (int32_t)device->registers_per_sm,
            .shared_bytes_per_sm = (int32_t)device->shared_bytes_per_sm,
            .clock_khz = (int32_t)device->clock_khz,
            .l2_bytes = device->l2_bytes,
            .memory_bytes = device->memory_bytes,
        };
    }
    if (key.row.uuid)
        key.ordinal = 0;
    return dictionary_add(&conversion->share->devices, &key, sizeof key);
}

/* The number of the key's row of `table`. `*is_new` says that the caller must add it. */
static int64_t row_for(struct conversion *conversion, enum table table, struct dictionary *keys,
                       const int64_t *key, size_t fields, bool *is_new)
{
    int32_t before = dictionary_count(keys);
    int32_t id = dictionary_add(keys, key, fields * sizeof *key);
    *is_new = id == before || id < 0;
    return *is_new ? conversion->share->tables[table]->count : first_row(conversion, table) + id;
}

/* Until gpu_rows_end, `call` holds the correlation id. */
static struct gpu_work_row describe(struct conversion *conversion, struct gpu_rows *gpu,
                                    const struct gpu_work_record *work)
{
    struct share *share = conversion->share;
    bool is_new;
    int64_t key[] = {work->device, work->context, work->stream};
    int64_t stream = row_for(conversion, TABLE_gpu_streams, &gpu->streams, key, 3, &is_new);
    if (is_new)
        SHARE_ADD(share, gpu_streams, conversion->rank, device_of(conversion, work->device),
                  work->context, work->stream, .created = -1, .destroyed = -1);
    const struct gpu_streams_row *row = rows_at(share->tables[TABLE_gpu_streams], stream);
    int64_t start = clock_map_time(&conversion->clock, work->start);
    int64_t end =
        clock_map_time(&conversion->clock, (int64_t)((uint64_t)work->start + work->duration));
    if (!conversion->spool->header.complete && end > conversion->until)
        conversion->until = end;
    return (struct gpu_work_row){conversion->rank,
                                 row->device,
                                 (int32_t)stream,
                                 unwrap(gpu, work->id),
                                 start,
                                 end > start ? end : start,
                                 0,
                                 0,
                                 -1};
}

static void add_work(struct conversion *conversion, struct gpu_rows *gpu,
                     const struct record *record)
{
    struct share *share = conversion->share;
    struct gpu_work_row work = describe(conversion, gpu, &record->work);
    const struct kernel_record *k = &record->kernel;
#define WORK work.rank, work.device, work.stream, work.call, work.start, work.end, 0, 0, -1
    if (record->kind == KIND_kernel)
        SHARE_ADD(share, gpu_kernels, WORK, defined_function(&conversion->definitions, k->name),
                  (int32_t)k->grid_x, (int32_t)k->grid_y, (int32_t)k->grid_z, (int32_t)k->block_x,
                  (int32_t)k->block_y, (int32_t)k->block_z, (int32_t)k->registers,
                  (int32_t)k->static_shared, (int32_t)k->dynamic_shared, (int32_t)k->local,
                  k->local_total, .queued = -1, .submitted = -1);
    else if (record->kind == KIND_copy)
        SHARE_ADD(share, gpu_copies, WORK,
                  defined_string(&conversion->definitions, record->copy.kind), record->copy.bytes,
                  0, 0, -1, -1, -1, -1);
    else
        SHARE_ADD(share, gpu_memsets, WORK, record->memset.bytes, record->memset.value, 0);
#undef WORK
}

static void add_launch(struct conversion *conversion, struct gpu_rows *gpu, struct call_row call,
                       int64_t id, bool of_graph)
{
    if (!gpu->launches)
        gpu->launches = rows_new(sizeof(struct launch), conversion->share->scratch_folders);
    gpu->last_id = unwrap(gpu, id);
    if (gpu->launches && call.table == TABLE_cuda_calls)
        *(struct launch *)rows_append(gpu->launches) =
            (struct launch){gpu->last_id, call.row, call.start, of_graph};
}

static int64_t sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static void add_sample(struct conversion *conversion, struct gpu_rows *gpu,
                       const struct pc_sample_record *sample)
{
    struct definitions *defined = &conversion->definitions;
    bool is_new;
    int64_t key[] = {sample->device, sample->function, sample->offset, sample->stall};
    int64_t index = row_for(conversion, TABLE_gpu_pc_samples, &gpu->samples, key, 4, &is_new);
    if (is_new)
        SHARE_ADD(conversion->share, gpu_pc_samples, .rank = conversion->rank,
                  .device = device_of(conversion, sample->device),
                  .function = defined_function(defined, sample->function),
                  .pc_offset = sample->offset, .stall = defined_string(defined, sample->stall));
    struct gpu_pc_samples_row *row =
        rows_edit(conversion->share->tables[TABLE_gpu_pc_samples], index);
    row->count = sum(row->count, sample->count);
    row->not_issued = sum(row->not_issued, sample->not_issued);
}

static void add_sampling(struct conversion *conversion, struct gpu_rows *gpu,
                         const struct pc_sampling_record *sampling)
{
    bool is_new;
    int64_t key[] = {sampling->device, sampling->mode, sampling->period};
    int64_t index = row_for(conversion, TABLE_gpu_pc_sampling, &gpu->samplers, key, 3, &is_new);
    if (is_new)
        SHARE_ADD(conversion->share, gpu_pc_sampling, .rank = conversion->rank,
                  .device = device_of(conversion, sampling->device),
                  .mode = defined_string(&conversion->definitions, sampling->mode),
                  .period_cycles = sampling->period);
    struct gpu_pc_sampling_row *row =
        rows_edit(conversion->share->tables[TABLE_gpu_pc_sampling], index);
    row->total = sum(row->total, sampling->total);
    row->dropped = sum(row->dropped, sampling->dropped);
    row->non_user = sum(row->non_user, sampling->non_user);
}

bool gpu_rows_take(struct conversion *conversion, struct gpu_rows *gpu,
                   const struct lane_position *position, const struct record *record)
{
    struct definitions *defined = &conversion->definitions;
    switch (record->kind) {
    case KIND_correlation:
        add_launch(conversion, gpu, position->inside, record->correlation.id, false);
        return true;
    case KIND_graph_launch:
        add_launch(conversion, gpu, position->after, record->graph_launch.id, true);
        return true;
    case KIND_kernel:
    case KIND_copy:
    case KIND_memset:
        add_work(conversion, gpu, record);
        return true;
    case KIND_ipc:
        if (position->after.table == TABLE_cuda_calls)
            SHARE_ADD(conversion->share, cuda_ipc, conversion->rank, position->after.row,
                      record->ipc.handle, record->ipc.bytes,
                      defined_string(defined, record->ipc.kind),
                      defined_string(defined, record->ipc.action), -1, -1);
        return true;
    case KIND_pc_sample:
        add_sample(conversion, gpu, &record->pc_sample);
        return true;
    case KIND_pc_sampling:
        add_sampling(conversion, gpu, &record->pc_sampling);
        return true;
    default:
        return false;
    }
}

static int64_t id_at(struct rows *launches, int64_t index)
{
    return ((const struct launch *)rows_at(launches, index))->id;
}

/* Work arrives in nearly the order of its launches, so the search widens from the last result.
 * Of equal ids it finds the last, which is a graph launch's own. */
static const struct launch *find_launch(struct rows *launches, int64_t id, int64_t *near)
{
    int64_t low = *near;
    int64_t high = *near + 1;
    for (int64_t step = 1; low > 0 && id_at(launches, low) > id; step *= 2) {
        high = low;
        low = low > step ? low - step : 0;
    }
    for (int64_t step = 1; high < launches->count && id_at(launches, high) <= id; step *= 2) {
        low = high;
        high = high + step < launches->count ? high + step : launches->count;
    }
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(id_at(launches, middle) <= id ? &low : &high) = middle;
    }
    *near = low;
    return id_at(launches, low) == id ? rows_at(launches, low) : NULL;
}

/* Gives the most that any work seems to have begun before its launch. */
static int64_t tie_to_launches(struct rows *work, int64_t first, struct rows *launches)
{
    int64_t near = 0;
    int64_t lead = 0;
    for (int64_t i = first; i < work->count; i++) {
        struct gpu_work_row *row = rows_edit(work, i);
        const struct launch *launch =
            launches && launches->count ? find_launch(launches, row->call, &near) : NULL;
        row->call = launch ? launch->call : -1;
        if (launch && launch->start - row->start > lead)
            lead = launch->start - row->start;
        if (launch && launch->awaits_work)
            ((struct launch *)rows_edit(launches, near))->awaits_work = false;
    }
    return lead;
}

/* When its pool on the GPU is used up, CUPTI leaves out whole graph launches and counts nothing. */
static void find_unreported_graphs(struct conversion *conversion, struct rows *launches)
{
    for (int64_t i = 0; launches && i < launches->count; i++) {
        const struct launch *launch = rows_at(launches, i);
        if (launch->awaits_work) {
            share_add_loss(
                conversion->share,
                (struct losses_row){conversion->rank, launch->start, conversion->until, 0, 0, -1},
                TABLE_gpu_kernels, LOSS_GRAPHS);
            return;
        }
    }
}

void gpu_rows_end(struct conversion *conversion, struct gpu_rows *gpu)
{
    struct share *share = conversion->share;
    static const enum table tables[] = {TABLE_gpu_kernels, TABLE_gpu_copies, TABLE_gpu_memsets};
    int64_t lead = 0;
    if (gpu->launches)
        rows_sort(gpu->launches, 0, offsetof(struct launch, id));
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        int64_t first = first_row(conversion, tables[i]);
        int64_t seen = tie_to_launches(share->tables[tables[i]], first, gpu->launches);
        lead = seen > lead ? seen : lead;
        rows_sort(share->tables[tables[i]], first, offsetof(struct gpu_work_row, start));
    }
    rows_sort(share->tables[TABLE_cuda_ipc], first_row(conversion, TABLE_cuda_ipc),
              offsetof(struct cuda_ipc_row, call));

    /* CUPTI promises no accuracy. A bound that the trace itself contradicts would be a lie. */
    if (lead > conversion->gpu_stamp_error) {
        conversion->gpu_stamp_error += lead;
        SHARE_ADD(share, notes, conversion->rank,
                  share_text(share, "GPU times are less exact than usual: CUPTI stamped some work "
                                    "before its launch, and gpu_clock_error_ns is wider by that"));
    }
    find_unreported_graphs(conversion, gpu->launches);
    rows_free(gpu->launches);
    dictionary_free(&gpu->streams);
    dictionary_free(&gpu->samples);
    dictionary_free(&gpu->samplers);
}
