#include "merge/delivery.h"

#include "core/failure.h"
#include "core/helper.h"
#include "merge/progress.h"
#include "merge/tree.h"

#include <string.h>

enum { BATCH_SIZE = 2 << 20 };

void delivery_open(struct delivery *delivery, const struct link *link, const char *output)
{
    *delivery = (struct delivery){.link = link, .writer = -1};
    if (link->member != 0)
        return;
    /* Room for any batch, so that an empty one always means that its member has finished. */
    if (link->members == 1 || ARRAY_RESERVE(&delivery->incoming, (size_t)4 * BATCH_SIZE))
        delivery->writer = helper_start("writer", output);
}

void delivery_begin(struct delivery *delivery, bool has_orders)
{
    delivery->sends = has_orders && delivery->link->member != 0;
    tree_scan(delivery->link, TREE_SUM, &(int64_t){delivery->sends}, 1, NULL, &delivery->senders);
}

static void count_chunks(const struct bytes *batch)
{
    struct order order;
    for (size_t at = 0; at + sizeof order <= batch->count; at += sizeof order + order.size) {
        memcpy(&order, batch->at + at, sizeof order);
        if (order.kind == ORDER_TABLE)
            progress_expect((order.shape.rows + order.shape.chunk_rows - 1) /
                            order.shape.chunk_rows);
        else if (order.kind == ORDER_CHUNK)
            progress_advance();
    }
}

static void write_batch(struct delivery *delivery, const struct bytes *batch)
{
    count_chunks(batch);
    if (!delivery->writer_gone && !helper_send(delivery->writer, batch->at, batch->count))
        delivery->writer_gone = true;
}

static void flush(struct delivery *delivery)
{
    if (delivery->link->member == 0)
        write_batch(delivery, &delivery->batch);
    else if (delivery->batch.count)
        tree_send(delivery->link, 0, TAG_CHUNKS, delivery->batch.at, delivery->batch.count);
    delivery->batch.count = 0;
}

void delivery_order(struct delivery *delivery, struct order order, const void *data)
{
    struct bytes *batch = &delivery->batch;
    if (!ARRAY_RESERVE(batch, batch->count + sizeof order + order.size))
        return;
    bytes_append(batch, &order, sizeof order);
    bytes_append(batch, data, order.size);
    if (batch->count >= BATCH_SIZE || delivery->link->member == 0)
        flush(delivery);
}

static void pass_on(struct delivery *delivery)
{
    delivery->link->receive(LINK_ANY_MEMBER, TAG_CHUNKS, &delivery->incoming);
    delivery->senders -= delivery->incoming.count == 0;
    write_batch(delivery, &delivery->incoming);
}

void delivery_serve(struct delivery *delivery)
{
    const struct link *link = delivery->link;
    while (link->member == 0 && delivery->senders && link->has_message(TAG_CHUNKS))
        pass_on(delivery);
}

void delivery_drain(struct delivery *delivery)
{
    const struct link *link = delivery->link;
    flush(delivery);
    if (delivery->sends)
        tree_send(link, 0, TAG_CHUNKS, NULL, 0);
    while (link->member == 0 && delivery->senders)
        pass_on(delivery);
}

int64_t delivery_close(struct delivery *delivery)
{
    int64_t size = 0;
    if (delivery->writer >= 0) {
        if (!failure())
            delivery_order(delivery, (struct order){.kind = ORDER_COMMIT}, NULL);
        struct bytes reply = {0};
        helper_finish(delivery->writer, -1, &reply);
        const char *text = reply.count ? (const char *)reply.at : "the writer process died";
        if (strncmp(text, WRITER_SUCCESS, strlen(WRITER_SUCCESS)) == 0)
            size = strtoll(text + strlen(WRITER_SUCCESS), NULL, 10);
        else
            failure_set("%.*s", (int)strcspn(text, "\n"), text);
        ARRAY_FREE(&reply);
    }
    ARRAY_FREE(&delivery->batch);
    ARRAY_FREE(&delivery->incoming);
    return size;
}
