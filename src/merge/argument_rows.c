#include "merge/argument_rows.h"

#include "merge/rows_search.h"

#include <string.h>

static void add_launch(struct conversion *conversion, struct argument_rows *arguments,
                       const struct enqueued *by, const struct launch_record *launch)
{
    static const char *const kinds[] = {LAUNCH_KINDS(KIND_WORD)};
    struct share *share = conversion->share;
    SHARE_ADD(share, cuda_launches, ENQUEUED(by), KIND_TEXT(share, kinds, launch->kind),
              defined_function(&conversion->definitions, launch->name), (int32_t)launch->grid_x,
              (int32_t)launch->grid_y, (int32_t)launch->grid_z, (int32_t)launch->block_x,
              (int32_t)launch->block_y, (int32_t)launch->block_z, (int32_t)launch->dynamic_shared,
              (int32_t)launch->cluster_x, (int32_t)launch->cluster_y, (int32_t)launch->cluster_z);
    awaited_work_add_launch(conversion, &arguments->awaited, by, launch->kind);
}

/* The host may serve any other kind by itself. */
static bool is_on_gpu(struct held_memory memory)
{
    return memory.kind == MEMORY_device || memory.kind == MEMORY_pool ||
           memory.kind == MEMORY_array || memory.kind == MEMORY_imported;
}

static void add_copy(struct conversion *conversion, struct argument_rows *arguments,
                     const struct enqueued *by, const struct copy_call_record *copy)
{
    static const char *const kinds[] = {COPY_KINDS(KIND_WORD)};
    struct held_memory source = memory_at(&arguments->memory, copy->source);
    struct held_memory destination = memory_at(&arguments->memory, copy->destination);
    int64_t element = source.element_bytes ? source.element_bytes : destination.element_bytes;
    int64_t bytes = copy->size;
    if (bytes < 0 ||
        (copy->in_elements && (element <= 0 || __builtin_mul_overflow(bytes, element, &bytes))))
        bytes = -1;
    SHARE_ADD(conversion->share, cuda_copies, ENQUEUED(by),
              KIND_TEXT(conversion->share, kinds, copy->kind), copy->source, copy->destination,
              bytes, source.call, destination.call, -1, -1);
    if (bytes > 0 && copy->source != copy->destination &&
        (is_on_gpu(source) || is_on_gpu(destination)) && source.kind != MEMORY_managed &&
        destination.kind != MEMORY_managed)
        awaited_work_add(conversion, &arguments->awaited, by, TABLE_gpu_copies);
}

static void add_memset(struct conversion *conversion, struct argument_rows *arguments,
                       const struct enqueued *by, const struct memset_call_record *fill)
{
    struct held_memory destination = memory_at(&arguments->memory, fill->destination);
    SHARE_ADD(conversion->share, cuda_memsets, ENQUEUED(by), fill->destination, fill->bytes,
              fill->value, (int32_t)fill->value_bytes, destination.call);
    if (fill->bytes > 0 && is_on_gpu(destination))
        awaited_work_add(conversion, &arguments->awaited, by, TABLE_gpu_memsets);
}

static void add_ipc(struct conversion *conversion, struct argument_rows *arguments,
                    const struct enqueued *by, const struct ipc_record *ipc)
{
    struct share *share = conversion->share;
    bool opens = ipc->kind == IPC_OPEN_MEMORY || ipc->kind == IPC_OPEN_EVENT;
    struct cuda_ipc_row row = {by->rank, by->call, ipc->handle, ipc->bytes, 0, 0, -1, -1};
    if (ipc->kind == IPC_GET_EVENT || ipc->kind == IPC_OPEN_EVENT) {
        row.event = event_shared(&arguments->events, ipc->object, opens ? ipc->handle : -1);
    } else {
        if (opens)
            memory_opened(&arguments->memory, ipc->object, ipc->handle);
        struct held_memory held = memory_at(&arguments->memory, ipc->object);
        row.allocation = held.call;
        if (ipc->kind == IPC_CLOSE_MEMORY) {
            row.handle = held.ipc_handle;
            row.bytes = held.bytes;
        }
    }
    row.kind = share_text(share, row.event >= 0 ? "event" : "memory");
    row.action = share_text(share, opens                           ? "open"
                                   : ipc->kind == IPC_CLOSE_MEMORY ? "close"
                                                                   : "get");
    if (by->call >= 0)
        memcpy(rows_append(share->tables[TABLE_cuda_ipc]), &row, sizeof row);
}

static struct enqueued enqueued_by(struct conversion *conversion, struct stream_rows *streams,
                                   const struct lane_position *position,
                                   const struct target_record *at)
{
    return (struct enqueued){conversion->rank,
                             cuda_call(position->after),
                             stream_row(conversion, streams, at, NULL),
                             at->how & CALL_CAPTURED,
                             at->how & CALL_FAILED,
                             position->after.start,
                             position->now,
                             at->how & CALL_UNWATCHED};
}

static void add_arguments(struct conversion *conversion, struct argument_rows *arguments,
                          const struct enqueued *by, const struct record *record)
{
    struct stream_rows *streams = &arguments->streams;
    if (record->kind == KIND_allocation)
        memory_allocate(conversion, &arguments->memory, by,
                        context_row(conversion, streams, &record->target), &record->allocation);
    else if (record->kind == KIND_free)
        memory_free(conversion, &arguments->memory, by, &record->free);
    else if (record->kind == KIND_event)
        event_change(conversion, &arguments->events, by, &record->event);
    else if (by->call < 0)
        return;
    else if (record->kind == KIND_wait)
        event_wait(conversion, &arguments->events, by,
                   context_row(conversion, streams, &record->target), &record->wait);
    else if (record->kind == KIND_launch)
        add_launch(conversion, arguments, by, &record->launch);
    else if (record->kind == KIND_copy_call)
        add_copy(conversion, arguments, by, &record->copy_call);
    else
        add_memset(conversion, arguments, by, &record->memset_call);
}

bool argument_rows_take(struct conversion *conversion, struct argument_rows *arguments,
                        struct lane_position *position, const struct record *record)
{
    struct stream_rows *streams = &arguments->streams;
    struct enqueued by;
    switch (record->kind) {
    case KIND_unlisted:
        position->after = (struct call_row){
            TABLE_none, 0, -1, clock_map_time(&conversion->clock, record->unlisted.start)};
        return true;
    case KIND_cuda_unseen:
        if (record->cuda_unseen.what & UNSEEN_FREES)
            memory_lose_track(conversion, &arguments->memory);
        event_lose_track(&arguments->events, (unsigned)record->cuda_unseen.what);
        return true;
    case KIND_ipc:
        by = enqueued_by(conversion, streams, position, &(struct target_record){0});
        add_ipc(conversion, arguments, &by, &record->ipc);
        return true;
    case KIND_launch:
    case KIND_copy_call:
    case KIND_memset_call:
    case KIND_allocation:
    case KIND_free:
    case KIND_event:
    case KIND_wait:
        by = enqueued_by(conversion, streams, position, &record->target);
        add_arguments(conversion, arguments, &by, record);
        return true;
    default:
        if (record->kind == KIND_context && record->context.action == OBJECT_DESTROYED)
            memory_lose_context(conversion, &arguments->memory,
                                context_row(conversion, streams, &record->target),
                                cuda_call(position->inside));
        return stream_rows_take(conversion, streams, position, record);
    }
}

static void resolve_column(struct conversion *conversion, enum table table,
                           const struct column *column)
{
    struct rows *rows = conversion->share->tables[table];
    struct rows_search search = {conversion->share->tables[column->target],
                                 first_row(conversion, column->target),
                                 table_column(column->target, "call")->offset, 0};
    for (int64_t i = first_row(conversion, table); i < rows->count; i++) {
        int64_t reference = row_value(rows_at(rows, i), column->offset);
        if (reference >= 0) {
            reference = rows_search(&search, reference);
            memcpy((uint8_t *)rows_edit(rows, i) + column->offset, &reference, sizeof reference);
        }
    }
}

void argument_rows_end(struct conversion *conversion, struct argument_rows *arguments)
{
    static const enum table tables[] = {
        TABLE_cuda_launches, TABLE_cuda_copies, TABLE_cuda_memsets,       TABLE_cuda_allocations,
        TABLE_cuda_frees,    TABLE_cuda_waits,  TABLE_cuda_event_records, TABLE_cuda_ipc};
    awaited_work_end(conversion, &arguments->awaited);
    memory_rows_end(&arguments->memory);
    event_rows_end(&arguments->events);
    stream_rows_end(conversion, &arguments->streams);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        sort_own_rows(conversion, tables[i], "call");
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const struct table_layout *layout = table_layout(tables[i]);
        for (const struct column *column = layout->columns;
             column < layout->columns + layout->column_count; column++)
            if (column->target == TABLE_cuda_allocations ||
                column->target == TABLE_cuda_event_records)
                resolve_column(conversion, tables[i], column);
    }
}
