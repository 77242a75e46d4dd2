#include "merge/chunks.h"

#include "core/failure.h"
#include "merge/deflate.h"
#include "merge/gathering.h"
#include "merge/library_deflate.h"
#include "merge/tree.h"

#include <assert.h>

static_assert((int)CHUNK_ROWS <= DEFLATE_MAX_ROWS, "a chunk is deflated at once");

enum { STRINGS_PER_ORDER = 4096 };

/* One gathering for each table's rows, and one for the ranks' first rows. */
enum { INDEX = TABLE_COUNT, GATHERINGS };
static_assert((int)GATHERINGS <= TREE_MAX_VALUES, "they are gathered at once");

/* A member's rows of one table, by their numbers in the file. It lends those from `first` to `own`
 * to an earlier member, and makes the chunks that begin from `own` to `end`. */
struct cut {
    int64_t chunk_rows, first, own, end;
};

struct chunker {
    struct share *share;
    const struct numbering *numbering;
    struct delivery *delivery;
    struct cut cuts[TABLE_COUNT];
    struct gathering gatherings[GATHERINGS];
    uint8_t *page, *shuffled;
    struct bytes deflated;
};

static int64_t round_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step * step;
}

static void read_rows(const struct chunker *chunker, enum table table, int64_t first, int64_t count,
                      uint8_t *into)
{
    rows_read(chunker->share->tables[table], first - chunker->cuts[table].first, count, into);
    if (count && !failure())
        numbering_apply(chunker->numbering, table, into, (size_t)count);
}

static void cut_table(struct chunker *chunker, enum table table)
{
    int64_t total = chunker->numbering->total[table];
    struct cut *cut = &chunker->cuts[table];
    cut->chunk_rows = total ? least(total, CHUNK_ROWS) : 1;
    cut->first = chunker->numbering->before[table];
    cut->end = cut->first + chunker->share->tables[table]->count;
    cut->own = least(round_up(cut->first, cut->chunk_rows), cut->end);

    struct gathering *loan = &chunker->gatherings[table];
    int64_t lent = cut->own - cut->first;
    loan->leads = cut->own < cut->end;
    if (ARRAY_RESIZE(&loan->given, (size_t)lent * table_layout(table)->row_size))
        read_rows(chunker, table, cut->first, lent, loan->given.at);
}

static void list_first_rows(struct chunker *chunker, bool leads)
{
    struct gathering *index = &chunker->gatherings[INDEX];
    index->leads = leads;
    for (int rank = 0; rank < chunker->share->rank_count; rank++) {
        struct first_rows firsts;
        for (enum table table = 0; table < TABLE_COUNT; table++)
            firsts.of[table] =
                chunker->cuts[table].first + chunker->share->rank_starts[table].at[rank];
        bytes_append(leads ? &index->taken : &index->given, &firsts, sizeof firsts);
    }
}

static void add_to_chunk(struct planes *planes, struct order *order, const uint8_t *rows,
                         int64_t count)
{
    const struct column *start = table_column(order->table, "start");
    const struct column *end = table_column(order->table, "end");
    int64_t least_start = order->chunk.least_start;
    int64_t greatest_end = order->chunk.greatest_end;
    planes_add(planes, rows, (size_t)count);
    for (int64_t i = 0; start && end && i < count; i++, rows += planes->row_size) {
        least_start = least(least_start, row_value(rows, start->offset));
        greatest_end = greatest(greatest_end, row_value(rows, end->offset));
    }
    order->chunk.least_start = least_start;
    order->chunk.greatest_end = greatest_end;
}

/* A page of rows at a time, so that they stay in the processor's cache. */
static void order_chunk(struct chunker *chunker, enum table table, int64_t first)
{
    const struct cut *cut = &chunker->cuts[table];
    struct planes planes = {.row_size = table_layout(table)->row_size,
                            .capacity = (size_t)cut->chunk_rows,
                            .bytes = chunker->shuffled};
    struct order order = {ORDER_CHUNK, table,
                          .chunk = {first / cut->chunk_rows, INT64_MAX, INT64_MIN}};
    int64_t end = least(first + cut->chunk_rows, cut->end);
    for (int64_t row = first; row < end; row += ROWS_PER_PAGE) {
        int64_t count = least(ROWS_PER_PAGE, end - row);
        read_rows(chunker, table, row, count, chunker->page);
        add_to_chunk(&planes, &order, chunker->page, count);
    }
    const struct bytes *borrowed = &chunker->gatherings[table].taken;
    if (end == cut->end && borrowed->count)
        add_to_chunk(&planes, &order, borrowed->at, (int64_t)(borrowed->count / planes.row_size));
    planes_pad(&planes);
    if (!library_deflate(&planes, &chunker->deflated))
        deflate_planes(&planes, &chunker->deflated);
    order.size = chunker->deflated.count;
    if (!failure())
        delivery_order(chunker->delivery, order, chunker->deflated.at);
}

static void order_table(struct chunker *chunker, enum table table)
{
    const struct cut *cut = &chunker->cuts[table];
    for (int64_t row = cut->own; row < cut->end && !failure(); row += cut->chunk_rows) {
        order_chunk(chunker, table, row);
        delivery_serve(chunker->delivery);
    }
}

static void order_beginning(struct chunker *chunker, bool complete)
{
    const struct numbering *numbering = chunker->numbering;
    const struct dictionary *strings = &numbering->all_strings;
    int32_t count = dictionary_count(strings);
    delivery_order(
        chunker->delivery,
        (struct order){ORDER_BEGIN, 0, sizeof WRITER_BUILD,
                       .begin = {chunker->share->ranks, numbering->epoch, complete, count}},
        WRITER_BUILD);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        delivery_order(
            chunker->delivery,
            (struct order){ORDER_TABLE, table,
                           .shape = {numbering->total[table], chunker->cuts[table].chunk_rows}},
            NULL);
    const struct bytes *index = &chunker->gatherings[INDEX].taken;
    delivery_order(chunker->delivery, (struct order){.kind = ORDER_INDEX, .size = index->count},
                   index->at);
    struct bytes texts = {0};
    for (int32_t first = 0; first < count; first += STRINGS_PER_ORDER) {
        texts.count = 0;
        for (int32_t id = first; id < count && id - first < STRINGS_PER_ORDER; id++)
            bytes_append(&texts, dictionary_key(strings, id), dictionary_key_size(strings, id) + 1);
        delivery_order(chunker->delivery,
                       (struct order){ORDER_STRINGS, 0, texts.count, .first = first}, texts.at);
    }
    ARRAY_FREE(&texts);
}

void chunks_deliver(const struct link *link, struct share *share, const struct numbering *numbering,
                    bool complete, struct delivery *delivery)
{
    /* Of the planes, only those that vary are ever touched. */
    struct chunker chunker = {.share = share,
                              .numbering = numbering,
                              .delivery = delivery,
                              .page = allocate(ROWS_PER_PAGE, ROWS_MAX_SIZE),
                              .shuffled = allocate(CHUNK_ROWS, ROWS_MAX_SIZE)};
    bool has_chunks = false;
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        cut_table(&chunker, table);
        has_chunks |= chunker.gatherings[table].leads;
    }
    list_first_rows(&chunker, link->member == 0);
    gather(link, chunker.gatherings, GATHERINGS);
    if (tree_agree(link)) {
        delivery_begin(delivery, has_chunks);
        if (link->member == 0)
            order_beginning(&chunker, complete);
        for (enum table table = 0; table < TABLE_COUNT; table++)
            order_table(&chunker, table);
        delivery_drain(delivery);
    }
    for (size_t i = 0; i < GATHERINGS; i++) {
        ARRAY_FREE(&chunker.gatherings[i].given);
        ARRAY_FREE(&chunker.gatherings[i].taken);
    }
    free(chunker.page);
    free(chunker.shuffled);
    ARRAY_FREE(&chunker.deflated);
}
