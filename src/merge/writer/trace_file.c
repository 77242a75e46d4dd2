#include "merge/writer/trace_file.h"

#include "core/array.h"
#include "core/failure.h"
#include "core/tables.h"

#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The level counts only for a program that changes the file: the chunks arrive deflated. */
enum { DEFLATE_LEVEL = 1, MAX_COLUMNS = 64, TYPE_NAME_SIZE = 64 };

struct span {
    int64_t start, end;
};

struct table_file {
    hid_t dataset;
    int64_t chunk_rows, chunks, placed;
    int64_t *index;
    struct span *spans;
};

static struct {
    hid_t file, with_groups, text_type, strings;
    int64_t ranks;
    struct table_file tables[TABLE_COUNT];
} trace;

/* Only HDF5's text still has the errno of a call that failed. A file's name may come before it. */
static const char *cause_in(const char *text)
{
    static const char label[] = ", errno = ";
    const char *number = NULL;
    for (const char *at = strstr(text, label); at; at = strstr(number, label))
        number = at + strlen(label);
    return number ? strerror((int)strtol(number, NULL, 10)) : text;
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *unused)
{
    (void)unused;
    if (depth == 0)
        failure_set("%s", cause_in(error->desc));
    return 0;
}

/* HDF5 calls this whenever one of its functions fails, so their results need no checks. */
static herr_t on_error(hid_t stack, void *unused)
{
    H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, unused);
    failure_set("HDF5 failed");
    return 0;
}

/* A `count` of 0 makes a scalar. */
static void set_attribute(hid_t object, const char *name, hid_t type, hsize_t count,
                          const void *values)
{
    hid_t space = count ? H5Screate_simple(1, &count, NULL) : H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(attribute, type, values);
    H5Aclose(attribute);
    H5Sclose(space);
}

static void set_text(hid_t object, const char *name, const char *text)
{
    set_attribute(object, name, trace.text_type, 0, &text);
}

static void set_number(hid_t object, const char *name, int64_t number)
{
    set_attribute(object, name, H5T_NATIVE_INT64, 0, &number);
}

/* With `chunk_rows` it is shuffled and deflated, and may be shorter than one chunk. */
static hid_t create_dataset(const char *folder, const char *name, hid_t type, hsize_t rows,
                            hsize_t chunk_rows, const char *description)
{
    char path[128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(properties, false);
    H5Pset_attr_phase_change(properties, MAX_COLUMNS + 2,
                             0); /* all in the header, without a tree */
    if (chunk_rows) {
        H5Pset_chunk(properties, 1, &chunk_rows);
        H5Pset_shuffle(properties);
        H5Pset_deflate(properties, DEFLATE_LEVEL);
    }
    hsize_t most = rows < chunk_rows ? H5S_UNLIMITED : rows;
    hid_t space = H5Screate_simple(1, &rows, &most);
    hid_t dataset =
        H5Dcreate2(trace.file, path, type, space, trace.with_groups, properties, H5P_DEFAULT);
    set_text(dataset, "description", description);
    H5Sclose(space);
    H5Pclose(properties);
    return dataset;
}

/* For a small trace's sake: the format of HDF5 1.8 has much smaller groups and attributes than the
 * default, and every table with a row has a whole node of its tree of chunks. */
static hid_t create_file(const char *path)
{
    enum { CHUNKS_A_NODE = 16 };
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_obj_track_times(creation, false);
    H5Pset_istore_k(creation, CHUNKS_A_NODE / 2);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    H5Pclose(access);
    H5Pclose(creation);
    return file;
}

static void begin(const char *path, const struct order *order)
{
    /* After a failed write HDF5 crashes in its own exit handler. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, on_error, NULL);
    trace.file = create_file(path);
    if (failure())
        return;
    trace.ranks = order->begin.ranks;
    trace.with_groups = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(trace.with_groups, 1);
    trace.text_type = H5Tcopy(H5T_C_S1);
    H5Tset_size(trace.text_type, H5T_VARIABLE);
    H5Tset_cset(trace.text_type, H5T_CSET_UTF8);

    set_text(trace.file, "format", "ranktrace");
    set_number(trace.file, "format_version", TRACE_FORMAT_VERSION);
    set_number(trace.file, "complete", order->begin.complete);
    set_number(trace.file, "epoch_unix_ns", order->begin.epoch);
    set_text(trace.file, "producer", "ranktrace " RANKTRACE_VERSION);
    trace.strings = create_dataset("", "strings", trace.text_type, (hsize_t)order->begin.strings, 0,
                                   "Every text of the trace. A text column holds row numbers.");
}

static hid_t row_type(const struct table_layout *layout)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, layout->row_size);
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct column *column = &layout->columns[i];
        H5Tinsert(type, column->name, column->offset,
                  column->kind == COLUMN_REAL     ? H5T_NATIVE_FLOAT
                  : column->kind == COLUMN_DOUBLE ? H5T_NATIVE_DOUBLE
                  : column->size == 1             ? H5T_NATIVE_INT8
                  : column->size == 4             ? H5T_NATIVE_INT32
                                                  : H5T_NATIVE_INT64);
    }
    return type;
}

static void describe_columns(hid_t dataset, const struct table_layout *layout)
{
    char names[MAX_COLUMNS][TYPE_NAME_SIZE];
    const char *types[MAX_COLUMNS];
    size_t count = 0;
    for (; count < layout->column_count && count < MAX_COLUMNS; count++) {
        set_text(dataset, layout->columns[count].name, layout->columns[count].meaning);
        column_type_name(&layout->columns[count], names[count], TYPE_NAME_SIZE);
        types[count] = names[count];
    }
    set_attribute(dataset, "column_types", trace.text_type, count, types);
}

static void add_table(const struct order *order)
{
    const struct table_layout *layout = table_layout(order->table);
    struct table_file *table = &trace.tables[order->table];
    table->chunk_rows = order->shape.chunk_rows;
    table->chunks = (order->shape.rows + table->chunk_rows - 1) / table->chunk_rows;
    hid_t type = row_type(layout);
    table->dataset = create_dataset("", layout->path, type, (hsize_t)order->shape.rows,
                                    (hsize_t)table->chunk_rows, layout->meaning);
    H5Tclose(type);
    describe_columns(table->dataset, layout);
    if (table_column(order->table, "rank") &&
        (table->index = allocate((size_t)trace.ranks + 1, sizeof *table->index)))
        table->index[trace.ranks] = order->shape.rows;
    if (table_column(order->table, "start") && table_column(order->table, "end"))
        table->spans = allocate((size_t)table->chunks, sizeof *table->spans);
}

static void add_strings(const struct order *order, const char *texts)
{
    struct ARRAY_OF(const char *) starts = {0};
    for (size_t at = 0; at < order->size && ARRAY_PUSH(&starts, texts + at);)
        at += strlen(texts + at) + 1;
    hsize_t first = (hsize_t)order->first;
    hsize_t count = starts.count;
    hid_t memory = H5Screate_simple(1, &count, NULL);
    hid_t place = H5Dget_space(trace.strings);
    H5Sselect_hyperslab(place, H5S_SELECT_SET, &first, NULL, &count, NULL);
    H5Dwrite(trace.strings, trace.text_type, memory, place, H5P_DEFAULT, starts.at);
    H5Sclose(place);
    H5Sclose(memory);
    ARRAY_FREE(&starts);
}

static void add_index(const struct order *order, const struct first_rows *firsts)
{
    for (size_t rank = 0; rank < order->size / sizeof *firsts; rank++)
        for (enum table table = 0; table < TABLE_COUNT; table++)
            if (trace.tables[table].index)
                trace.tables[table].index[rank] = firsts[rank].of[table];
}

static void place_chunk(const struct order *order, const void *data)
{
    struct table_file *table = &trace.tables[order->table];
    hsize_t first = (hsize_t)order->chunk.number * (hsize_t)table->chunk_rows;
    H5Dwrite_chunk(table->dataset, H5P_DEFAULT, 0, &first, order->size, data);
    if (table->spans)
        table->spans[order->chunk.number] =
            (struct span){order->chunk.least_start, order->chunk.greatest_end};
    table->placed++;
}

void trace_file_obey(const char *path, const struct order *order, const void *data)
{
    switch (order->kind) {
    case ORDER_BEGIN:
        begin(path, order);
        break;
    case ORDER_TABLE:
        add_table(order);
        break;
    case ORDER_INDEX:
        add_index(order, data);
        break;
    case ORDER_STRINGS:
        add_strings(order, data);
        break;
    default:
        place_chunk(order, data);
    }
}

static void write_indexes(const char *path, const struct table_file *table)
{
    if (table->index) {
        hid_t index = create_dataset("/index", path, H5T_NATIVE_INT64, (hsize_t)trace.ranks + 1, 0,
                                     "Rank r has the rows from index[r] up to index[r + 1].");
        H5Dwrite(index, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, table->index);
        H5Dclose(index);
    }
    if (table->spans) {
        hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct span));
        H5Tinsert(type, "start", offsetof(struct span, start), H5T_NATIVE_INT64);
        H5Tinsert(type, "end", offsetof(struct span, end), H5T_NATIVE_INT64);
        hid_t spans = create_dataset("/index_time", path, type, (hsize_t)table->chunks, 0,
                                     "The least start and greatest end of each block_rows rows.");
        set_number(spans, "block_rows", table->chunk_rows);
        H5Dwrite(spans, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, table->spans);
        H5Dclose(spans);
        H5Tclose(type);
    }
}

bool trace_file_close(void)
{
    for (enum table id = 0; id < TABLE_COUNT && !failure(); id++) {
        struct table_file *table = &trace.tables[id];
        if (table->placed != table->chunks)
            return fail("chunks of %s did not arrive", table_layout(id)->path);
        write_indexes(table_layout(id)->path, table);
        H5Dclose(table->dataset);
    }
    if (failure())
        return false;
    H5Dclose(trace.strings);
    H5Fclose(trace.file);
    return !failure();
}
