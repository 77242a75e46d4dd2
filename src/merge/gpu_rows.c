#include "merge/gpu_rows.h"

#include "merge/rows_sort.h"

/* No call is overtaken by so many others, so an id that far back is one far ahead, after a pause.
 */
enum { EPOCH_SHIFT = 44, MOST_OVERTAKEN = 1 << 24, FAR_AHEAD = 1 << 30 };

struct launch {
    int64_t id, call, start;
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

/* Each epoch has ids of its own, and its first may be any. */
static void begin_epoch(struct gpu_rows *gpu)
{
    int64_t epoch = ++gpu->arguments.streams.epoch % (INT64_C(1) << (62 - EPOCH_SHIFT));
    gpu->last_id = epoch << EPOCH_SHIFT;
}

static int64_t node_in_epoch(int64_t node, int64_t id)
{
    uint64_t epoch = ((uint64_t)id + (UINT64_C(1) << (EPOCH_SHIFT - 1))) >> EPOCH_SHIFT;
    return node ? (int64_t)((uint64_t)node ^ epoch * UINT64_C(0x9e3779b97f4a7c15)) : 0;
}

static int64_t time_after(const struct conversion *conversion, int64_t start, int64_t ticks)
{
    return clock_map_time(&conversion->clock, (int64_t)((uint64_t)start + (uint64_t)ticks));
}

static int64_t end_of(const struct conversion *conversion, int64_t start, int64_t duration)
{
    int64_t begin = time_after(conversion, start, 0);
    int64_t end = time_after(conversion, start, duration);
    return end > begin ? end : begin;
}

/* Until gpu_rows_end, `call` holds the correlation id. */
static struct gpu_work_row describe(struct conversion *conversion, struct gpu_rows *gpu,
                                    const struct gpu_work_record *work)
{
    int32_t device;
    struct target_record at = {CALL_HAS_DEVICE | CALL_HAS_CONTEXT | CALL_HAS_STREAM, work->device,
                               work->context, work->stream};
    int32_t stream = stream_row(conversion, &gpu->arguments.streams, &at, &device);
    int64_t end = end_of(conversion, work->start, work->duration);
    if (!conversion->spool->header.complete && end > conversion->until)
        conversion->until = end;
    /* Ids go on while calls are not recorded, and must not come round to those that were. */
    if (work->id && unwrap(gpu, work->id) > gpu->last_id + FAR_AHEAD)
        gpu->last_id = unwrap(gpu, work->id);
    return (struct gpu_work_row){conversion->rank,
                                 device,
                                 stream,
                                 unwrap(gpu, work->id),
                                 time_after(conversion, work->start, 0),
                                 end,
                                 (int32_t)work->graph,
                                 work->node,
                                 -1};
}

static float occupancy_of(const struct conversion *conversion, const struct kernel_record *kernel)
{
    enum { WARP = 32 };
    const struct definitions *defined = &conversion->definitions;
    uint32_t threads =
        (uint32_t)kernel->block_x * (uint32_t)kernel->block_y * (uint32_t)kernel->block_z;
    uint32_t warps = (threads + WARP - 1) / WARP;
    for (size_t i = 0; i < defined->devices.count; i++) {
        const struct device_record *device = &defined->devices.at[i];
        if (device->ordinal == kernel->device && device->threads_per_sm > 0)
            return (float)kernel->blocks_per_sm * (float)warps * WARP /
                   (float)device->threads_per_sm;
    }
    return 0;
}

#define WORK(work)                                                                                 \
    (work).rank, (work).device, (work).stream, (work).call, (work).start, (work).end,              \
        (work).graph, (work).node, (work).origin

static void add_kernel(struct conversion *conversion, struct gpu_work_row work,
                       const struct kernel_record *k)
{
    SHARE_ADD(conversion->share, gpu_kernels, WORK(work),
              defined_function(&conversion->definitions, k->name), (int32_t)k->grid_x,
              (int32_t)k->grid_y, (int32_t)k->grid_z, (int32_t)k->block_x, (int32_t)k->block_y,
              (int32_t)k->block_z, (int32_t)k->registers, (int32_t)k->static_shared,
              (int32_t)k->dynamic_shared, (int32_t)k->local, k->local_total, (int32_t)k->cluster_x,
              (int32_t)k->cluster_y, (int32_t)k->cluster_z, (int32_t)k->blocks_per_sm,
              occupancy_of(conversion, k),
              k->queued ? time_after(conversion, k->start, k->queued) : -1,
              k->submitted ? time_after(conversion, k->start, k->submitted) : -1);
}

static void add_copy(struct conversion *conversion, struct gpu_work_row work,
                     const struct copy_record *copy)
{
    struct definitions *defined = &conversion->definitions;
    SHARE_ADD(conversion->share, gpu_copies, WORK(work), defined_string(defined, copy->kind),
              copy->bytes, defined_string(defined, copy->source_memory),
              defined_string(defined, copy->destination_memory),
              device_row(conversion, copy->source_device),
              device_row(conversion, copy->destination_device), -1, -1);
}

static void add_memset(struct conversion *conversion, struct gpu_work_row work,
                       const struct memset_record *fill)
{
    SHARE_ADD(conversion->share, gpu_memsets, WORK(work), fill->bytes, fill->value,
              defined_string(&conversion->definitions, fill->memory));
}

static void add_unified_memory(struct conversion *conversion,
                               const struct unified_memory_record *event)
{
    struct definitions *defined = &conversion->definitions;
    SHARE_ADD(conversion->share, gpu_unified_memory, conversion->rank,
              device_row(conversion, event->device), time_after(conversion, event->start, 0),
              end_of(conversion, event->start, event->duration),
              defined_string(defined, event->kind), defined_string(defined, event->cause),
              event->address, event->bytes, event->count);
}

static void add_overhead(struct conversion *conversion, const struct overhead_record *overhead)
{
    SHARE_ADD(conversion->share, gpu_overhead, conversion->rank,
              time_after(conversion, overhead->start, 0),
              end_of(conversion, overhead->start, overhead->duration),
              defined_string(&conversion->definitions, overhead->kind));
}

static void add_launch(struct conversion *conversion, struct gpu_rows *gpu, struct call_row call,
                       int64_t id)
{
    if (!gpu->launches)
        gpu->launches = rows_new(sizeof(struct launch), conversion->share->scratch_folders);
    id = unwrap(gpu, id);
    gpu->last_id = id < gpu->last_id - MOST_OVERTAKEN ? id + (INT64_C(1) << 32) : id;
    if (gpu->launches && call.table == TABLE_cuda_calls)
        *(struct launch *)rows_append(gpu->launches) =
            (struct launch){gpu->last_id, call.row, call.start};
}

bool gpu_rows_take(struct conversion *conversion, struct gpu_rows *gpu,
                   struct lane_position *position, const struct record *record)
{
    switch (record->kind) {
    case KIND_correlation:
        add_launch(conversion, gpu, position->inside, record->correlation.id);
        return true;
    case KIND_graph_node:
        graph_nodes_add(
            conversion, &gpu->nodes,
            &(struct graph_node_record){node_in_epoch(record->graph_node.node, gpu->last_id),
                                        node_in_epoch(record->graph_node.original, gpu->last_id)},
            cuda_call(position->inside));
        return true;
    case KIND_cupti_epoch:
        begin_epoch(gpu);
        return true;
    case KIND_kernel:
        add_kernel(conversion, describe(conversion, gpu, &record->work), &record->kernel);
        return true;
    case KIND_copy:
        add_copy(conversion, describe(conversion, gpu, &record->work), &record->copy);
        return true;
    case KIND_memset:
        add_memset(conversion, describe(conversion, gpu, &record->work), &record->memset);
        return true;
    case KIND_unified_memory:
        add_unified_memory(conversion, &record->unified_memory);
        return true;
    case KIND_overhead:
        add_overhead(conversion, &record->overhead);
        return true;
    case KIND_pc_sample:
        sample_rows_add(conversion, &gpu->samples, &record->pc_sample,
                        record->pc_sample.serialized ? unwrap(gpu, record->pc_sample.id)
                                                     : SAMPLE_NO_LAUNCH);
        return true;
    default:
        return argument_rows_take(conversion, &gpu->arguments, position, record) ||
               sample_rows_take(conversion, &gpu->samples, record);
    }
}

/* Gives the most that any work seems to have begun before its launch. */
static int64_t tie_to_calls(struct rows *work, int64_t first, struct gpu_rows *gpu)
{
    struct rows_search launches = {gpu->launches, 0, offsetof(struct launch, id), 0};
    int64_t lead = 0;
    for (int64_t i = first; i < work->count; i++) {
        struct gpu_work_row *row = rows_edit(work, i);
        int64_t found = rows_search(&launches, row->call);
        const struct launch *launch = found < 0 ? NULL : rows_at(gpu->launches, found);
        row->origin = graph_node_origin(&gpu->nodes, node_in_epoch(row->node, row->call));
        row->call = launch ? launch->call : -1;
        if (launch && launch->start - row->start > lead)
            lead = launch->start - row->start;
        awaited_work_found(&gpu->arguments.awaited, row->call);
    }
    return lead;
}

static void tie_samples_to_calls(struct conversion *conversion, struct gpu_rows *gpu)
{
    struct rows *samples = conversion->share->tables[TABLE_gpu_pc_samples];
    struct rows_search launches = {gpu->launches, 0, offsetof(struct launch, id), 0};
    for (int64_t i = first_row(conversion, TABLE_gpu_pc_samples); i < samples->count; i++) {
        struct gpu_pc_samples_row *row = rows_edit(samples, i);
        int64_t found = row->call == SAMPLE_NO_LAUNCH ? -1 : rows_search(&launches, row->call);
        row->call = found < 0 ? -1 : ((const struct launch *)rows_at(gpu->launches, found))->call;
    }
}

void gpu_rows_end(struct conversion *conversion, struct gpu_rows *gpu)
{
    struct share *share = conversion->share;
    static const enum table tables[] = {TABLE_gpu_kernels, TABLE_gpu_copies, TABLE_gpu_memsets};
    int64_t lead = 0;
    if (gpu->launches)
        rows_sort(gpu->launches, 0, offsetof(struct launch, id));
    graph_nodes_resolve(&gpu->nodes);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        int64_t first = first_row(conversion, tables[i]);
        int64_t seen = tie_to_calls(share->tables[tables[i]], first, gpu);
        lead = seen > lead ? seen : lead;
        rows_sort(share->tables[tables[i]], first, offsetof(struct gpu_work_row, start));
    }
    rows_sort(share->tables[TABLE_gpu_unified_memory],
              first_row(conversion, TABLE_gpu_unified_memory),
              offsetof(struct gpu_unified_memory_row, start));
    rows_sort(share->tables[TABLE_gpu_overhead], first_row(conversion, TABLE_gpu_overhead),
              offsetof(struct gpu_overhead_row, start));

    /* CUPTI promises no accuracy. A bound that the trace itself contradicts would be a lie. */
    if (lead > conversion->gpu_stamp_error) {
        conversion->gpu_stamp_error += lead;
        share_add_note(share, conversion->rank,
                       "GPU times are less exact than usual: CUPTI stamped some work "
                       "before its launch, and gpu_clock_error_ns is wider by that");
    }
    tie_samples_to_calls(conversion, gpu);
    rows_free(gpu->launches);
    rows_free(gpu->nodes.search.rows);
    argument_rows_end(conversion, &gpu->arguments);
    sample_rows_end(conversion, &gpu->samples);
}
