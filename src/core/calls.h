/* Records the calls of the calling thread, MPI's and CUDA's alike. A call is in the spool from the
 * moment that it is entered, so a killed job shows where each thread was. Calls may nest. */
#ifndef RANKTRACE_CORE_CALLS_H
#define RANKTRACE_CORE_CALLS_H

#include "core/lane.h"

struct call {
    int64_t start;
    uint32_t site, depth;
    enum table table;
    /* What it takes to withdraw the `enter` record. `begin` is NULL if that was not stored. */
    uint8_t *begin, *end;
    int64_t time_before;
};

static inline __attribute__((always_inline)) void call_enter_at(struct call *call, enum table table,
                                                                uint32_t site, const int64_t *since)
{
    struct lane *lane = &this_lane;
    *call = (struct call){.site = site, .depth = lane->depth++, .table = table};
    if (!lane_reserve(lane))
        return;
    /* Read last, so that making room is not counted as the call's time. */
    call->start = since ? *since : clock_now();
    call->begin = lane->cursor;
    call->time_before = lane->last[CODING_TIME];
    call->end = fill_enter(lane, (struct enter_record){call->start, site});
    lane_commit(lane, call->end);
}

/* `site` is from journal_site. */
static inline void call_enter(struct call *call, enum table table, uint32_t site)
{
    call_enter_at(call, table, site, NULL);
}

/* For a call that began before there was a spool. */
static inline void call_enter_since(struct call *call, enum table table, uint32_t site,
                                    int64_t start)
{
    call_enter_at(call, table, site, &start);
}

/* For a call whose entry was lost, that others were abandoned in, or that ends a block. */
void call_leave_unusually(uint32_t depth, enum table table, bool stored,
                          struct leave_record record);

static inline __attribute__((always_inline)) void call_leave_at(const struct call *call,
                                                                int64_t end, uint32_t result)
{
    struct lane *lane = &this_lane;
    struct leave_record record = {end, result};
    if (__builtin_expect(!call->begin || lane->depth != call->depth + 1 || !lane_has_room(lane),
                         0)) {
        call_leave_unusually(call->depth, call->table, call->begin, record);
        return;
    }
    lane->depth = call->depth;
    lane_commit(lane, fill_leave(lane, record));
}

/* `result` is a text, or 0 for success. */
static inline void call_leave(const struct call *call, uint32_t result)
{
    call_leave_at(call, clock_now(), result);
}

/* Ends a poll that found nothing. Polls with no other record between them become one row. */
void call_leave_fruitless(const struct call *call);

#endif
