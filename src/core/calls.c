#include "core/calls.h"

static inline __attribute__((always_inline)) void enter(struct call *call, enum table table,
                                                        uint32_t site, const int64_t *since)
{
    struct lane *lane = &this_lane;
    call->table = table;
    call->site = site;
    call->depth = lane->depth++;
    if (!lane_reserve(lane)) {
        call->begin = NULL;
        return;
    }
    /* Read last, so that making room is not counted as the call's time. */
    int64_t start = since ? *since : clock_now();
    call->start = start;
    call->begin = lane->cursor;
    call->time_before = lane->last[CODING_TIME];
    call->end = fill_enter(lane, (struct enter_record){start, site});
    lane_commit(lane, call->end);
}

void call_enter(struct call *call, enum table table, uint32_t site)
{
    enter(call, table, site, NULL);
}

void call_enter_since(struct call *call, enum table table, uint32_t site, int64_t start)
{
    enter(call, table, site, &start);
}

static inline __attribute__((always_inline)) void leave(const struct call *call, int64_t end,
                                                        uint32_t result)
{
    struct lane *lane = &this_lane;
    int64_t abandoned = (int64_t)lane->depth - call->depth - 1;
    lane->depth = call->depth;
    if (!call->begin) {
        lane->lost_poll = false;
        lane_lose(lane, call->table);
        return;
    }
    if (abandoned > 0)
        put_abandon(lane, (struct abandon_record){abandoned});
    if (lane_reserve(lane) || lane_has_spare_room(lane))
        lane_commit(lane, fill_leave(lane, (struct leave_record){end, result}));
}

void call_leave(const struct call *call, uint32_t result)
{
    leave(call, clock_now(), result);
}

static struct poll_tally *find_tally(const struct lane *lane, uint32_t site)
{
    for (uint32_t offset = lane->last_tally; offset;) {
        struct poll_tally *tally = (struct poll_tally *)((uint8_t *)lane->block + offset);
        if (tally->site == site)
            return tally;
        offset = tally->previous;
    }
    return NULL;
}

static void add_to_run(struct lane *lane, const struct call *call, int64_t end)
{
    bool continues = lane->polls_end == lane->cursor;
    struct poll_tally *tally = continues ? find_tally(lane, call->site) : NULL;
    if (tally) {
        /* In this order no kill can leave more time inside the calls than the run lasted. */
        tally->end = end;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        tally->inside += end - call->start;
        tally->count++;
        return;
    }
    struct poll_tally first = {end, end - call->start, 1, call->site,
                               continues ? lane->last_tally : 0};
    uint8_t *at = fill_polls(lane, (struct polls_record){call->start, continues, sizeof first});
    lane_commit_tail(lane, at, &first, sizeof first);
    lane->last_tally = (uint32_t)(at - (uint8_t *)lane->block);
    lane->polls_end = lane->cursor;
}

void call_leave_fruitless(const struct call *call)
{
    struct lane *lane = &this_lane;
    int64_t end = clock_now();
    if (!call->begin) {
        lane->depth = call->depth;
        if (!lane->lost_poll)
            lane_lose(lane, call->table);
        lane->lost_poll = true;
    } else if (lane->cursor != call->end || lane->last[CODING_TIME] != call->start) {
        leave(call, end, 0); /* something happened inside it */
    } else {
        lane->depth = call->depth;
        lane->last[CODING_TIME] = call->time_before;
        lane_commit(lane, call->begin);
        add_to_run(lane, call, end);
    }
}
