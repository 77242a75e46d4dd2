#include "merge/event_rows.h"

/* A wait may last while other threads record its event again. */
struct past_record {
    int64_t start, call, earlier;
};

/* An event that was made before recording began gets its number when it is first used. */
static struct event_state *event_of(struct event_rows *events, int64_t handle)
{
    int32_t id = dictionary_add(&events->handles, &handle, sizeof handle);
    if (id < 0 || !ARRAY_REACH(&events->states, id))
        return NULL;
    struct event_state *event = &events->states.at[id];
    if (event->number <= events->stale_numbers)
        *event = (struct event_state){.number = ++events->count, .opened_from = -1};
    return event;
}

static void make(struct event_rows *events, const struct enqueued *by, int64_t handle)
{
    int32_t id = dictionary_find(&events->handles, &handle, sizeof handle);
    if (id >= 0 && (size_t)id < events->states.count)
        events->states.at[id].number = 0;
    struct event_state *event = event_of(events, handle);
    if (event)
        event->since = by->end;
}

/* Another thread may have got the handle anew before this call returned. */
static void destroy(struct share *share, struct event_state *event, const struct enqueued *by)
{
    if (by->start < event->since)
        return;
    if (event->opened_from >= 0 && by->call >= 0)
        SHARE_ADD(share, cuda_ipc, by->rank, by->call, event->opened_from, 0,
                  share_text(share, "event"), share_text(share, "close"), -1, event->number - 1);
    event->number = 0;
}

static void add_record(struct share *share, struct event_rows *events, struct event_state *event,
                       const struct enqueued *by)
{
    if (by->call >= 0)
        SHARE_ADD(share, cuda_event_records, ENQUEUED(by), event->number - 1);
    if (!events->history)
        events->history = rows_new(sizeof(struct past_record), share->scratch_folders);
    if (events->history) {
        *(struct past_record *)rows_append(events->history) =
            (struct past_record){by->start, by->call, event->last_record};
        event->last_record = events->history->count;
    }
}

void event_change(struct conversion *conversion, struct event_rows *events,
                  const struct enqueued *by, const struct event_record *record)
{
    if (record->action == OBJECT_MADE) {
        make(events, by, record->event);
        return;
    }
    struct event_state *event = event_of(events, record->event);
    if (event && record->action == OBJECT_DESTROYED)
        destroy(conversion->share, event, by);
    else if (event)
        add_record(conversion->share, events, event, by);
}

static int64_t call_that_recorded(struct event_rows *events, const struct event_state *event,
                                  int64_t before)
{
    for (int64_t at = event->last_record; at > events->stale_records;) {
        const struct past_record *record = rows_at(events->history, at - 1);
        if (record->start <= before)
            return record->call;
        at = record->earlier;
    }
    return -1;
}

void event_wait(struct conversion *conversion, struct event_rows *events, const struct enqueued *by,
                int32_t context, const struct wait_record *wait)
{
    static const char *const kinds[] = {WAIT_KINDS(KIND_WORD)};
    const struct event_state *event =
        wait->event && !by->failed ? event_of(events, wait->event) : NULL;
    int64_t record = event ? call_that_recorded(events, event, by->start) : -1;
    bool of_context = wait->kind == WAIT_context || wait->kind == WAIT_context_for_event;
    SHARE_ADD(conversion->share, cuda_waits, ENQUEUED(by),
              KIND_TEXT(conversion->share, kinds, wait->kind), of_context ? context : -1,
              event ? event->number - 1 : -1, record, record >= 0 ? by->rank : -1);
}

int64_t event_shared(struct event_rows *events, int64_t handle, int64_t opened_from)
{
    struct event_state *event = event_of(events, handle);
    if (event && opened_from >= 0)
        event->opened_from = opened_from;
    return event ? event->number - 1 : -1;
}

void event_lose_track(struct event_rows *events, unsigned what)
{
    if (what & UNSEEN_EVENTS)
        events->stale_numbers = events->count;
    if (what & UNSEEN_RECORDS && events->history)
        events->stale_records = events->history->count;
}

void event_rows_end(struct event_rows *events)
{
    dictionary_free(&events->handles);
    ARRAY_FREE(&events->states);
    rows_free(events->history);
}
