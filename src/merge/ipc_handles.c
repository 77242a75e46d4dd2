#include "merge/ipc_handles.h"

#include "merge/rows_sort.h"

#include <assert.h>

static_assert(sizeof(struct handle_match) <= ROWS_MAX_SIZE, "a match fits a row");

/* The gets that an open of one handle could mean now: one for each host, and one for any. */
struct candidates {
    struct dictionary hosts;
    struct longs of_host;
    int64_t of_any;
};

static struct handle_use use_at(struct rows *uses, int64_t index)
{
    return *(const struct handle_use *)rows_at(uses, index);
}

static void offer(struct candidates *gets, uint64_t host, int64_t index)
{
    int32_t id = dictionary_add(&gets->hosts, &host, sizeof host);
    if (id >= 0 && ARRAY_REACH(&gets->of_host, id))
        gets->of_host.at[id] = index;
    gets->of_any = index;
}

/* Equal processes on two hosts can get equal handles, so the importer's host comes first. Another
 * name may still be the same machine, seen from another container. */
static struct handle_use choose(struct rows *uses, const struct candidates *gets,
                                const struct handle_use *open)
{
    struct handle_use none = {.rank = -1};
    int32_t id = dictionary_find(&gets->hosts, &open->host, sizeof open->host);
    int64_t index = id >= 0 && gets->of_host.at ? gets->of_host.at[id] : gets->of_any;
    if (index < 0)
        return none;
    struct handle_use get = use_at(uses, index);
    bool made_later = get.allocated_at > open->time &&
                      get.allocated_at - open->time > get.clock_error + open->clock_error;
    return made_later ? none : get;
}

/* A handle may come back after a free, so an open means the latest get before it. If there is none,
 * the clocks differ or the get was not recorded, and the first one after it stands in. */
static void match_one_handle(struct rows *uses, int64_t first, int64_t end, struct rows *matches)
{
    struct candidates gets = {.of_any = -1};
    for (int64_t i = end; i-- > first;) {
        struct handle_use use = use_at(uses, i);
        if (!use.is_open)
            offer(&gets, use.host, i);
    }
    for (int64_t i = first; i < end && !failure(); i++) {
        struct handle_use use = use_at(uses, i);
        if (use.is_open) {
            struct handle_match match = {use.member, use, choose(uses, &gets, &use)};
            *(struct handle_match *)rows_append(matches) = match;
        } else {
            offer(&gets, use.host, i);
        }
    }
    dictionary_free(&gets.hosts);
    ARRAY_FREE(&gets.of_host);
}

struct rows *ipc_handles_match(const struct link *link, struct rows *uses)
{
    uses = route(link, uses);
    struct rows *matches = uses ? rows_new(sizeof(struct handle_match), uses->folders) : NULL;
    if (has_item(uses, 0)) {
        rows_sort(uses, 0, offsetof(struct handle_use, time));
        rows_sort(uses, 0, offsetof(struct handle_use, handle));
    }
    for (int64_t first = 0, end = 0; matches && has_item(uses, first); first = end) {
        int64_t handle = use_at(uses, first).handle;
        while (has_item(uses, end) && use_at(uses, end).handle == handle)
            end++;
        match_one_handle(uses, first, end, matches);
    }
    rows_free(uses);
    matches = route(link, matches);
    if (has_item(matches, 0))
        rows_sort(matches, 0, offsetof(struct handle_match, open.row));
    return matches;
}
