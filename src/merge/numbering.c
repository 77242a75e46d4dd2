#include "merge/numbering.h"

#include "core/failure.h"
#include "merge/crossed_collectives.h"
#include "merge/job_tables.h"
#include "merge/nccl_rows.h"
#include "merge/stack_rows.h"
#include "merge/union.h"

#include <assert.h>
#include <string.h>

static_assert((int)TABLE_COUNT <= TREE_MAX_VALUES, "one scan counts the rows of all tables");

static void translate(void *field, const struct ids *became)
{
    int32_t id;
    memcpy(&id, field, sizeof id);
    if (id >= 0)
        id = (size_t)id < became->count ? became->at[id] : 0;
    memcpy(field, &id, sizeof id);
}

/* The dictionary cannot be searched afterwards, only listed. */
static void translate_keys(struct dictionary *keys, size_t offset, const struct ids *became)
{
    for (int32_t id = 0; id < dictionary_count(keys); id++)
        translate((uint8_t *)dictionary_key(keys, id) + offset, became);
}

static void join(const struct link *link, const struct dictionary *own,
                 struct dictionary_union *joined, struct ids *became)
{
    union_gather(link, joined, own);
    union_scatter(link, joined, NULL, became);
}

static void agree_on_stacks(const struct link *link, struct share *share,
                            struct numbering *numbering)
{
    struct dictionary_union frames = {.has_parents = true};
    struct ids leaves = {0};
    translate_keys(&share->frames, offsetof(struct frame_key, module), &numbering->strings);
    translate_keys(&share->frames, offsetof(struct frame_key, build_id), &numbering->strings);
    translate_keys(&share->frames, offsetof(struct frame_key, function), &numbering->strings);
    translate_keys(&share->frames, offsetof(struct frame_key, file), &numbering->strings);
    union_gather(link, &frames, &share->frames);
    if (link->member == 0 && !failure())
        stack_rows_add(share, &numbering->all_strings, &frames.keys, &leaves);
    union_scatter(link, &frames, &leaves, &numbering->rows[TABLE_stacks]);
    ARRAY_FREE(&leaves);
    union_free(&frames);
}

static void agree_on_comms(const struct link *link, struct share *share,
                           struct numbering *numbering)
{
    struct dictionary_union groups = {0};
    struct dictionary_union comms = {.has_parents = true};
    struct ids group_became = {0};
    join(link, &share->groups.runs, &groups, &group_became);
    translate_keys(&share->comms, offsetof(struct comm_key, group), &group_became);
    translate_keys(&share->comms, offsetof(struct comm_key, remote_group), &group_became);
    join(link, &share->comms, &comms, &numbering->rows[TABLE_mpi_comms]);
    if (link->member == 0 && !failure())
        job_tables_add_comms(share, &groups.keys, &comms.keys);
    ARRAY_FREE(&group_became);
    union_free(&groups);
    union_free(&comms);
}

static void agree_on_opened(const struct link *link, struct share *share,
                            struct numbering *numbering, enum table table, struct dictionary *own)
{
    struct dictionary_union opened = {0};
    translate_keys(own, offsetof(struct opened_key, comm), &numbering->rows[TABLE_mpi_comms]);
    join(link, own, &opened, &numbering->rows[table]);
    if (link->member == 0 && !failure())
        job_tables_add_opened(share, table, &opened.keys);
    union_free(&opened);
}

static void agree_on_names(const struct link *link, struct share *share,
                           const struct numbering *numbering, enum table table,
                           struct dictionary *own)
{
    struct dictionary_union names = {0};
    translate_keys(own, offsetof(struct name_key, id), &numbering->rows[table]);
    translate_keys(own, offsetof(struct name_key, name), &numbering->strings);
    union_gather(link, &names, own);
    if (link->member == 0 && !failure())
        job_tables_set_names(share, table, &names.keys);
    union_free(&names);
}

static void agree_on_devices(const struct link *link, struct share *share,
                             struct numbering *numbering)
{
    const struct table_layout *layout = table_layout(TABLE_gpu_devices);
    for (size_t i = 0; i < layout->column_count; i++)
        if (layout->columns[i].kind == COLUMN_TEXT)
            translate_keys(&share->devices, layout->columns[i].offset, &numbering->strings);
    struct dictionary_union devices = {0};
    join(link, &share->devices, &devices, &numbering->rows[TABLE_gpu_devices]);
    for (int32_t id = 0; link->member == 0 && id < dictionary_count(&devices.keys); id++)
        memcpy(rows_append(share->tables[TABLE_gpu_devices]), dictionary_key(&devices.keys, id),
               layout->row_size);
    union_free(&devices);
}

void numbering_agree(const struct link *link, struct share *share, struct numbering *numbering)
{
    struct dictionary_union strings = {0};
    join(link, &share->strings, &strings, &numbering->strings);
    numbering->all_strings = strings.keys;
    strings.keys = (struct dictionary){0};
    union_free(&strings);
    agree_on_stacks(link, share, numbering);
    agree_on_comms(link, share, numbering);
    crossed_collectives_separate(link, share, &numbering->rows[TABLE_mpi_comms]);
    agree_on_opened(link, share, numbering, TABLE_mpi_windows, &share->windows);
    agree_on_opened(link, share, numbering, TABLE_mpi_files, &share->files);
    agree_on_names(link, share, numbering, TABLE_mpi_comms, &share->comm_names);
    agree_on_names(link, share, numbering, TABLE_mpi_files, &share->file_names);
    agree_on_devices(link, share, numbering);
    nccl_rows_agree(link, share, numbering);

    int64_t counts[TABLE_COUNT];
    for (enum table table = 0; table < TABLE_COUNT; table++)
        counts[table] = share->tables[table]->count;
    tree_scan(link, TREE_SUM, counts, TABLE_COUNT, numbering->before, numbering->total);
    int64_t negated = -share->earliest;
    tree_scan(link, TREE_MAX, &negated, 1, NULL, &numbering->epoch);
    numbering->epoch = -numbering->epoch;
}

/* Adds to each value from `least` up: what is below it stands for nothing. */
#define SHIFT_COLUMN(type, least, amount)                                                          \
    for (uint8_t *at = first; at < end; at += stride) {                                            \
        type value;                                                                                \
        memcpy(&value, at, sizeof value);                                                          \
        value += value >= (least) ? (type)(amount) : 0;                                            \
        memcpy(at, &value, sizeof value);                                                          \
    }

/* file_row is its own inverse, and leaves -1 as it is. */
static void shift_events(uint8_t *first, const uint8_t *end, size_t stride, int64_t before)
{
    for (uint8_t *at = first; at < end; at += stride) {
        int64_t row;
        memcpy(&row, at, sizeof row);
        row = row >= 0 ? row + before : file_row(row);
        memcpy(at, &row, sizeof row);
    }
}

static void apply_to_column(const struct numbering *numbering, const struct column *column,
                            uint8_t *first, const uint8_t *end, size_t stride)
{
    bool points = column->target != TABLE_none;
    if (column->kind == COLUMN_TEXT || (points && !table_column(column->target, "rank"))) {
        const struct ids *became = points ? &numbering->rows[column->target] : &numbering->strings;
        for (uint8_t *at = first; at < end; at += stride)
            translate(at, became);
    } else if (column->kind == COLUMN_TIME) {
        SHIFT_COLUMN(int64_t, 1, -numbering->epoch)
    } else if (column->kind == COLUMN_EVENT) {
        shift_events(first, end, stride, numbering->before[column->target]);
    } else if (column->kind == COLUMN_ROW) {
        SHIFT_COLUMN(int32_t, 0, numbering->before[column->target])
    }
}

/* The tables without a rank were made with the file's numbers. */
void numbering_apply(const struct numbering *numbering, enum table table, uint8_t *rows,
                     size_t count)
{
    const struct table_layout *layout = table_layout(table);
    if (!table_column(table, "rank"))
        return;
    for (size_t i = 0; i < layout->column_count; i++)
        apply_to_column(numbering, &layout->columns[i], rows + layout->columns[i].offset,
                        rows + count * layout->row_size, layout->row_size);
}

void numbering_free(struct numbering *numbering)
{
    ARRAY_FREE(&numbering->strings);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        ARRAY_FREE(&numbering->rows[table]);
    dictionary_free(&numbering->all_strings);
}
