#include "core/calls.h"

void call_leave_unusually(uint32_t depth, enum table table, bool stored, struct leave_record record)
{
    struct lane *lane = &this_lane;
    int64_t abandoned = (int64_t)lane->depth - depth - 1;
    lane->depth = depth;
    if (!stored) {
        lane->lost_poll = false;
        lane_lose(lane, table);
        return;
    }
    if (abandoned > 0)
        put_abandon(lane, (struct abandon_record){abandoned});
    if (lane_reserve(lane) || lane_has_spare_room(lane))
        lane_commit(lane, fill_leave(lane, record));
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
        call_leave_at(call, end, 0); /* something happened inside it */
    } else {
        lane->depth = call->depth;
        lane->last[CODING_TIME] = call->time_before;
        lane_commit(lane, call->begin);
        add_to_run(lane, call, end);
    }
}
