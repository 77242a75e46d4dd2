#include "merge/gpu_rows.h"

#include "merge/gpu_work.h"

/* Until gpu_rows_end, `call` holds the correlation id. */
static struct gpu_work_row describe(struct conversion *conversion, struct gpu_rows *gpu,
                                    const struct gpu_work_record *work)
{
    int32_t device;
    struct target_record at = {CALL_HAS_DEVICE | CALL_HAS_CONTEXT | CALL_HAS_STREAM, work->device,
                               work->context, work->stream};
    int32_t stream = stream_row(conversion, &gpu->arguments.streams, &at, &device);
    int64_t end = end_of(conversion, work->start, work->duration);
    gpu_worked_until(conversion, end);
    return (struct gpu_work_row){conversion->rank,
                                 device,
                                 stream,
                                 correlation_id_of_work(&gpu->correlations, work->id),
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

bool gpu_rows_take(struct conversion *conversion, struct gpu_rows *gpu,
                   struct lane_position *position, const struct record *record)
{
    switch (record->kind) {
    case KIND_correlation:
        correlations_add(conversion, &gpu->correlations, position->inside, record->correlation.id);
        return true;
    case KIND_graph_node:
        graph_nodes_add(conversion, &gpu->nodes,
                        &(struct graph_node_record){
                            node_in_epoch(record->graph_node.node, gpu->correlations.last_id),
                            node_in_epoch(record->graph_node.original, gpu->correlations.last_id)},
                        cuda_call(position->inside));
        return true;
    case KIND_cupti_epoch:
        correlations_begin_epoch(&gpu->correlations, ++gpu->arguments.streams.epoch);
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
                        record->pc_sample.serialized
                            ? correlation_id(&gpu->correlations, record->pc_sample.id)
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
    int64_t lead = 0;
    for (int64_t i = first; i < work->count; i++) {
        struct gpu_work_row *row = rows_edit(work, i);
        const struct correlation *launch = correlations_find(&gpu->correlations, row->call);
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
    for (int64_t i = first_row(conversion, TABLE_gpu_pc_samples); i < samples->count; i++) {
        struct gpu_pc_samples_row *row = rows_edit(samples, i);
        const struct correlation *launch =
            row->call == SAMPLE_NO_LAUNCH ? NULL : correlations_find(&gpu->correlations, row->call);
        row->call = launch ? launch->call : -1;
    }
}

void gpu_rows_end(struct conversion *conversion, struct gpu_rows *gpu)
{
    struct share *share = conversion->share;
    int64_t lead = 0;
    correlations_sort(&gpu->correlations);
    graph_nodes_resolve(&gpu->nodes);
    for (size_t i = 0; i < COUNT_OF(gpu_work_tables); i++) {
        enum table table = gpu_work_tables[i];
        lead =
            greatest(lead, tie_to_calls(share->tables[table], first_row(conversion, table), gpu));
        sort_own_rows(conversion, table, "start");
    }
    sort_own_rows(conversion, TABLE_gpu_unified_memory, "start");
    sort_own_rows(conversion, TABLE_gpu_overhead, "start");

    /* CUPTI promises no accuracy. A bound that the trace itself contradicts would be a lie. */
    if (lead > conversion->gpu_stamp_error) {
        conversion->gpu_stamp_error += lead;
        share_add_note(share, conversion->rank,
                       "GPU times are less exact than usual: CUPTI stamped some work "
                       "before its launch, and gpu_clock_error_ns is wider by that");
    }
    tie_samples_to_calls(conversion, gpu);
    correlations_free(&gpu->correlations);
    rows_free(gpu->nodes.search.rows);
    argument_rows_end(conversion, &gpu->arguments);
    sample_rows_end(conversion, &gpu->samples);
}
