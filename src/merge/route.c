#include "merge/route.h"

#include <string.h>

/* On the stack, so that a member with no memory left can still take what is sent to it. */
enum { BATCH_BYTES = 16 << 10 };

struct router {
    const struct link *link;
    struct rows *arrived, *moving, *staying;
};

static int64_t distance_of(const struct router *router, const void *item)
{
    int64_t member;
    memcpy(&member, item, sizeof member);
    return member - router->link->member;
}

static void keep(const struct router *router, const void *item)
{
    struct rows *rows = distance_of(router, item) ? router->staying : router->arrived;
    if (rows)
        memcpy(rows_append(rows), item, rows->row_size);
}

/* An item takes the steps that its distance is the sum of. */
static size_t fill(const struct router *router, int64_t step, int64_t *next, uint8_t *batch)
{
    size_t size = 0;
    for (; has_item(router->moving, *next); ++*next) {
        size_t item_size = router->moving->row_size;
        if (size + item_size > BATCH_BYTES)
            break;
        const void *item = rows_at(router->moving, *next);
        int64_t steps = distance_of(router, item) / step;
        if (steps > 0 && steps % 2) {
            memcpy(batch + size, item, item_size);
            size += item_size;
        } else {
            keep(router, item);
        }
    }
    return failure() ? 0 : size;
}

static bool is_member(const struct link *link, int64_t member)
{
    return member >= 0 && member < link->members;
}

/* Sends to the member `step` further on, and hears from the one as far back. A batch with room for
 * one more item of any size is the last. */
static void take_step(struct router *router, int64_t step)
{
    enum { FULL = BATCH_BYTES - ROWS_MAX_SIZE };
    const struct link *link = router->link;
    uint8_t out[BATCH_BYTES];
    uint8_t in[BATCH_BYTES];
    bool sending = is_member(link, link->member + step);
    bool receiving = is_member(link, link->member - step);
    int64_t next = 0;
    if (!sending)
        fill(router, step, &next, out);
    while (sending || receiving) {
        if (sending) {
            size_t size = fill(router, step, &next, out);
            link->send((int)(link->member + step), TAG_ROUTE, out, size);
            sending = size > FULL;
        }
        if (receiving) {
            struct bytes batch = {in, 0, sizeof in};
            link->receive((int)(link->member - step), TAG_ROUTE, &batch);
            for (size_t at = 0; router->arrived && at < batch.count;
                 at += router->arrived->row_size)
                keep(router, in + at);
            receiving = batch.count > FULL;
        }
        link->settle();
    }
    struct rows *emptied = router->moving;
    router->moving = router->staying;
    router->staying = emptied;
    if (emptied)
        emptied->count = 0;
}

struct rows *route(const struct link *link, struct rows *items)
{
    if (link->members == 1)
        return items;
    struct router router = {link, .moving = items};
    if (items) {
        router.arrived = rows_new(items->row_size, items->folders);
        router.staying = rows_new(items->row_size, items->folders);
    }
    for (int64_t step = 1; step < link->members; step *= 2) {
        take_step(&router, step);
        take_step(&router, -step);
    }
    rows_free(router.moving);
    rows_free(router.staying);
    return router.arrived;
}
