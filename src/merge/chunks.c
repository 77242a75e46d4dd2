#include "merge/chunks.h"

#include "core/failure.h"
#include "merge/compress.h"
#include "merge/tree.h"

#include <string.h>

enum { STRINGS_PER_ORDER = 4096 };

/* Rows for a chunk that an earlier member assembles. The rows follow. */
struct loan {
    int64_t table, first, count;
};

/* A member's rows of one table, by their numbers in the file. It makes the chunks from `own` to
 * `borrowed`; it lends the rows from `first` to `own`, and borrows those from `end` on. */
struct cut {
    int64_t chunk_rows, first, own, end, borrowed;
    struct bytes lent, received;
};

struct chunker {
    const struct link *link;
    struct share *share;
    const struct numbering *numbering;
    struct delivery *delivery;
    struct cut cuts[TABLE_COUNT];
    struct compressor compressor;
    struct bytes rows, shuffled;
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t round_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step * step;
}

static void read_rows(const struct chunker *chunker, enum table table, int64_t first, int64_t count,
                      uint8_t *into)
{
    rows_read(chunker->share->tables[table], first - chunker->cuts[table].first, count, into);
    if (!failure())
        numbering_apply(chunker->numbering, table, into, (size_t)count);
}

/* Claims all the memory that the exchange needs, so that nothing can fail once it has begun. */
static void plan(struct chunker *chunker, enum table table)
{
    size_t row_size = table_layout(table)->row_size;
    int64_t total = chunker->numbering->total[table];
    struct cut *cut = &chunker->cuts[table];
    cut->chunk_rows = total ? least(total, CHUNK_ROWS) : 1;
    cut->first = chunker->numbering->before[table];
    cut->end = cut->first + chunker->share->tables[table]->count;
    cut->own = least(round_up(cut->first, cut->chunk_rows), cut->end);
    cut->borrowed =
        cut->own < cut->end ? least(round_up(cut->end, cut->chunk_rows), total) : cut->end;

    struct loan loan = {table, cut->first, cut->own - cut->first};
    if (loan.count && bytes_append(&cut->lent, &loan, sizeof loan) &&
        ARRAY_RESIZE(&cut->lent, sizeof loan + (size_t)loan.count * row_size))
        read_rows(chunker, table, loan.first, loan.count, cut->lent.at + sizeof loan);
    size_t chunk_size = (size_t)cut->chunk_rows * row_size;
    (void)(ARRAY_RESIZE(&cut->received, (size_t)(cut->borrowed - cut->end) * row_size) &&
           ARRAY_RESERVE(&chunker->rows, sizeof loan + chunk_size) &&
           ARRAY_RESERVE(&chunker->shuffled, chunk_size));
}

static void exchange(struct chunker *chunker)
{
    const struct link *link = chunker->link;
    int64_t assembles[TABLE_COUNT];
    int64_t borrower[TABLE_COUNT];
    int64_t awaited = 0;
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        const struct cut *cut = &chunker->cuts[table];
        assembles[table] = cut->own < cut->end ? link->member : -1;
        awaited += cut->borrowed - cut->end;
    }
    tree_scan(link, TREE_MAX, assembles, TABLE_COUNT, borrower, NULL);
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        const struct bytes *lent = &chunker->cuts[table].lent;
        if (lent->count)
            link->send((int)borrower[table], TAG_ROWS, lent->at, lent->count);
    }
    while (awaited > 0) {
        struct loan loan;
        link->receive(LINK_ANY_MEMBER, TAG_ROWS, &chunker->rows);
        if (chunker->rows.count < sizeof loan)
            break;
        memcpy(&loan, chunker->rows.at, sizeof loan);
        struct cut *cut = &chunker->cuts[loan.table];
        size_t row_size = table_layout((enum table)loan.table)->row_size;
        memcpy(cut->received.at + (size_t)(loan.first - cut->end) * row_size,
               chunker->rows.at + sizeof loan, (size_t)loan.count * row_size);
        awaited -= loan.count;
    }
    if (link->members > 1)
        link->settle();
}

static void find_span(enum table table, const uint8_t *rows, int64_t count, struct order *order)
{
    const struct column *start = table_column(table, "start");
    const struct column *end = table_column(table, "end");
    size_t row_size = table_layout(table)->row_size;
    order->chunk.least_start = INT64_MAX;
    order->chunk.greatest_end = INT64_MIN;
    for (int64_t i = 0; start && end && i < count; i++, rows += row_size) {
        int64_t time;
        memcpy(&time, rows + start->offset, sizeof time);
        order->chunk.least_start = least(order->chunk.least_start, time);
        memcpy(&time, rows + end->offset, sizeof time);
        if (time > order->chunk.greatest_end)
            order->chunk.greatest_end = time;
    }
}

static void order_chunk(struct chunker *chunker, enum table table, int64_t first)
{
    const struct cut *cut = &chunker->cuts[table];
    size_t row_size = table_layout(table)->row_size;
    size_t size = (size_t)cut->chunk_rows * row_size;
    uint8_t *rows = chunker->rows.at;
    int64_t count = least(cut->chunk_rows, cut->end - first);
    read_rows(chunker, table, first, count, rows);
    if (first + count == cut->end && cut->received.count) {
        memcpy(rows + (size_t)count * row_size, cut->received.at, cut->received.count);
        count += cut->borrowed - cut->end;
    }
    memset(rows + (size_t)count * row_size, 0, size - (size_t)count * row_size);

    struct order order = {ORDER_CHUNK, table, .chunk.number = first / cut->chunk_rows};
    find_span(table, rows, count, &order);
    shuffle(rows, (size_t)cut->chunk_rows, row_size, chunker->shuffled.at);
    size_t deflated = deflate_chunk(&chunker->compressor, chunker->shuffled.at, size, rows);
    order.chunk.deflated = deflated > 0;
    order.size = deflated ? deflated : size;
    delivery_order(chunker->delivery, order, deflated ? rows : chunker->shuffled.at);
}

static void order_table(struct chunker *chunker, enum table table)
{
    const struct cut *cut = &chunker->cuts[table];
    struct longs *starts = &chunker->share->rank_starts[table];
    if (table_column(table, "rank")) {
        for (size_t i = 0; i < starts->count; i++)
            starts->at[i] += cut->first;
        delivery_order(chunker->delivery,
                       (struct order){ORDER_INDEX, table, starts->count * sizeof *starts->at,
                                      .first = chunker->share->first_rank},
                       starts->at);
    }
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
    struct chunker chunker = {
        .link = link, .share = share, .numbering = numbering, .delivery = delivery};
    for (enum table table = 0; table < TABLE_COUNT; table++)
        plan(&chunker, table);
    if (tree_agree(link)) {
        exchange(&chunker);
        if (link->member == 0)
            order_beginning(&chunker, complete);
        compressor_open(&chunker.compressor);
        for (enum table table = 0; table < TABLE_COUNT; table++)
            order_table(&chunker, table);
        compressor_close(&chunker.compressor);
        delivery_drain(delivery);
    }
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        ARRAY_FREE(&chunker.cuts[table].lent);
        ARRAY_FREE(&chunker.cuts[table].received);
    }
    ARRAY_FREE(&chunker.rows);
    ARRAY_FREE(&chunker.shuffled);
}
