#include "merge/stream_rows.h"

#include <string.h>

int32_t device_row(struct conversion *conversion, int64_t ordinal)
{
    if (ordinal < 0)
        return -1;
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

/* Ids mean nothing beyond their epoch. */
static int64_t scope_of(const struct stream_rows *streams, const struct target_record *at)
{
    return (int64_t)((uint64_t)streams->epoch << 32 ^ (uint64_t)at->device);
}

int32_t context_row(struct conversion *conversion, struct stream_rows *streams,
                    const struct target_record *at)
{
    if (!(at->how & CALL_HAS_CONTEXT))
        return -1;
    bool is_new;
    int64_t key[] = {scope_of(streams, at), at->context};
    int64_t row = keyed_row(conversion, TABLE_gpu_contexts, &streams->contexts, key, 2, &is_new);
    if (is_new)
        SHARE_ADD(conversion->share, gpu_contexts, conversion->rank,
                  device_row(conversion, at->device), at->context, -1, -1);
    return (int32_t)row;
}

static struct gpu_streams_row *edit_stream(struct conversion *conversion, int64_t row)
{
    return rows_edit(conversion->share->tables[TABLE_gpu_streams], row);
}

int32_t stream_row(struct conversion *conversion, struct stream_rows *streams,
                   const struct target_record *at, int32_t *device)
{
    if (!(at->how & CALL_HAS_STREAM))
        return -1;
    int64_t key[] = {scope_of(streams, at), at->context, at->stream};
    size_t slot = (size_t)at->stream % COUNT_OF(streams->recent);
    __typeof__(*streams->recent) *recent = &streams->recent[slot];
    if (!recent->row || memcmp(recent->key, key, sizeof key) != 0) {
        bool is_new;
        int64_t row = keyed_row(conversion, TABLE_gpu_streams, &streams->streams, key, 3, &is_new);
        if (is_new) {
            context_row(conversion, streams, at);
            SHARE_ADD(conversion->share, gpu_streams, conversion->rank,
                      device_row(conversion, at->device), at->context, at->stream, .created = -1,
                      .destroyed = -1);
        }
        memcpy(recent->key, key, sizeof key);
        recent->row = (int32_t)row + 1;
        recent->device = edit_stream(conversion, row)->device;
    }
    int32_t row = recent->row - 1;
    if (at->how & (CALL_ON_LEGACY_STREAM | CALL_ON_THREAD_STREAM) &&
        !edit_stream(conversion, row)->role) {
        const char *role = at->how & CALL_ON_LEGACY_STREAM ? "legacy" : "per_thread";
        edit_stream(conversion, row)->role = share_text(conversion->share, role);
    }
    if (device)
        *device = recent->device;
    return row;
}

static void change_context(struct conversion *conversion, struct stream_rows *streams,
                           const struct record *record, int64_t call)
{
    int32_t index = context_row(conversion, streams, &record->target);
    if (index < 0)
        return;
    struct gpu_contexts_row *row = rows_edit(conversion->share->tables[TABLE_gpu_contexts], index);
    bool made = record->context.action == OBJECT_MADE;
    row->destroyed = made ? -1 : call;
    if (made && row->created < 0)
        row->created = call;
}

/* CUDA has streams of its own, which get no rows merely by ending. */
static void end_stream(struct conversion *conversion, struct stream_rows *streams,
                       const struct target_record *at, int64_t call)
{
    int64_t key[] = {scope_of(streams, at), at->context, at->stream};
    int32_t id = dictionary_find(&streams->streams, key, sizeof key);
    if (at->how & CALL_HAS_STREAM && id >= 0)
        edit_stream(conversion, first_row(conversion, TABLE_gpu_streams) + id)->destroyed = call;
}

bool stream_rows_take(struct conversion *conversion, struct stream_rows *streams,
                      const struct lane_position *position, const struct record *record)
{
    int32_t index;
    switch (record->kind) {
    case KIND_context:
        change_context(conversion, streams, record, cuda_call(position->inside));
        return true;
    case KIND_stream_end:
        end_stream(conversion, streams, &record->target, cuda_call(position->inside));
        return true;
    case KIND_stream:
        if ((index = stream_row(conversion, streams, &record->target, NULL)) >= 0) {
            struct gpu_streams_row *row = edit_stream(conversion, index);
            row->created = cuda_call(position->after);
            row->destroyed = -1;
            row->flags = (int32_t)record->stream.flags;
            row->priority = (int32_t)record->stream.priority;
        }
        return true;
    case KIND_stream_name:
        if ((index = stream_row(conversion, streams, &record->target, NULL)) >= 0)
            edit_stream(conversion, index)->name =
                defined_string(&conversion->definitions, record->stream_name.name);
        return true;
    default:
        return false;
    }
}

void stream_rows_end(struct conversion *conversion, struct stream_rows *streams)
{
    for (int32_t id = 0; id < dictionary_count(&streams->streams); id++) {
        int32_t context = dictionary_find(&streams->contexts, dictionary_key(&streams->streams, id),
                                          2 * sizeof(int64_t));
        struct gpu_streams_row *row =
            edit_stream(conversion, first_row(conversion, TABLE_gpu_streams) + id);
        if (row->destroyed < 0 && context >= 0) {
            const struct gpu_contexts_row *owner =
                rows_at(conversion->share->tables[TABLE_gpu_contexts],
                        first_row(conversion, TABLE_gpu_contexts) + context);
            row->destroyed = owner->destroyed;
        }
    }
    dictionary_free(&streams->contexts);
    dictionary_free(&streams->streams);
}
