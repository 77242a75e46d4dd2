#include "cupti/nvtx_event.h"

#include "core/notes.h"
#include "cupti/nvtx_texts.h"

#include <errno.h>
#include <stdatomic.h>

/* No row is lost with an end, so /losses need not show it. */
static void note_lost_end(void)
{
    static atomic_bool noted;
    int saved_errno = errno;
    if (!atomic_exchange(&noted, true))
        note("some ranges that ended have finished = 0: the spool took no more "
             "(RANKTRACE_MAX_SPOOL, RANKTRACE_SPOOL)");
    errno = saved_errno;
}

/* An end that is stamped first does not count the making of room as the range's time. Another
 * thread may have begun the range a moment ago, so its stamp must not be read ahead. */
static bool write_end(struct lane *lane, const struct nvtx_event *event, const int64_t *time)
{
    int64_t now = time ? *time : event->kind == KIND_range_end ? clock_now_fenced() : clock_now();
    int64_t domain = event->domain ? nvtx_domain_text(event->domain) : 0;
    if (!lane_reserve(lane) && !lane_has_spare_room(lane)) {
        if (event->kind != KIND_id_pop)
            note_lost_end();
        return false;
    }
    if (event->kind == KIND_range_pop)
        lane_commit(lane,
                    fill_range_pop(lane, (struct range_pop_record){now, domain, event->level}));
    else if (event->kind == KIND_range_end)
        lane_commit(lane, fill_range_end(lane, (struct range_end_record){now, event->id}));
    else
        lane_commit(lane, fill_id_pop(lane, (struct id_pop_record){now, event->level}));
    return true;
}

static uint8_t *fill_named(struct lane *lane, const struct nvtx_event *event, int64_t now,
                           int64_t domain, int64_t size)
{
    switch (event->kind) {
    case KIND_range_push:
        return fill_range_push(lane, (struct range_push_record){now, domain, event->level, size});
    case KIND_range_start:
        return fill_range_start(lane, (struct range_start_record){now, domain, event->id, size});
    case KIND_mark:
        return fill_mark(lane, (struct mark_record){now, domain, size});
    case KIND_category_name:
        return fill_category_name(lane,
                                  (struct category_name_record){now, domain, event->id, size});
    default:
        return fill_thread_name(lane,
                                (struct thread_name_record){now, event->id, event->by_nvtx, size});
    }
}

static bool write_named(struct lane *lane, const struct nvtx_event *event, const int64_t *time)
{
    int64_t domain = event->domain ? nvtx_domain_text(event->domain) : 0;
    if (event->domain && !domain)
        lane_stop(lane, LOSS_SPOOL_FAILED);
    if (event->attributes && !put_attributes(lane, *event->attributes))
        return false;
    const char *name = event->name;
    size_t size = event->name_size;
    for (; size > RECORD_MAX_TAIL; size -= RECORD_MAX_TAIL, name += RECORD_MAX_TAIL) {
        if (!lane_reserve(lane))
            return false;
        lane_commit_tail(lane, fill_name_part(lane, (struct name_part_record){RECORD_MAX_TAIL}),
                         name, RECORD_MAX_TAIL);
    }
    if (!lane_reserve(lane))
        return false;
    int64_t now = time ? *time : clock_now();
    lane_commit_tail(lane, fill_named(lane, event, now, domain, (int64_t)size), name, size);
    return true;
}

bool nvtx_event_write(struct lane *lane, const struct nvtx_event *event, const int64_t *time)
{
    if (nvtx_event_ends(event))
        return write_end(lane, event, time);
    if (event->kind == KIND_id_push)
        return lane_reserve(lane) &&
               put_id_push(lane, (struct id_push_record){time ? *time : clock_now(), event->level,
                                                         event->id});
    if (write_named(lane, event, time))
        return true;
    if (nvtx_event_table(event) != TABLE_none)
        lane_lose(lane, nvtx_event_table(event));
    return false;
}
