#include "pmpi/followed.h"

#include "core/lane.h"
#include "pmpi/pause.h"
#include "pmpi/posted.h"
#include "pmpi/tallies.h"

#include <errno.h>
#include <stdlib.h>

enum { BUCKET_BITS = 12 };

struct followed {
    struct followed *next, *next_claimed;
    int64_t handle, place;
    int64_t recorded_handle; /* as the spool knows it */
    struct envelope pattern; /* of a wildcard receive */
    int64_t unwritten;       /* posts or starts that the spool has not heard of */
    int claimed_at;          /* its index + 1 in the call that may complete it, or 0 */
    bool persistent, wild;
};

atomic_int followed_wildcards;

static struct {
    struct followed *buckets[1 << BUCKET_BITS], *spares;
    atomic_bool occupied[1 << BUCKET_BITS]; /* may be read without the lock */
    size_t with_unwritten;
} table;

static size_t bucket_number(int64_t handle)
{
    return hash_mix(0, (uint64_t)handle) >> (64 - BUCKET_BITS);
}

static struct followed **bucket_of(int64_t handle)
{
    return &table.buckets[bucket_number(handle)];
}

static void note_occupancy(int64_t handle)
{
    atomic_store_explicit(&table.occupied[bucket_number(handle)], *bucket_of(handle) != NULL,
                          memory_order_relaxed);
}

/* One that is claimed may have completed, and its handle be another request's by now. */
static struct followed *find(int64_t handle)
{
    struct followed *entry = *bucket_of(handle);
    while (entry && (entry->handle != handle || (entry->claimed_at && !entry->persistent)))
        entry = entry->next;
    return entry;
}

static void link_entry(struct followed *entry)
{
    entry->next = *bucket_of(entry->handle);
    *bucket_of(entry->handle) = entry;
    note_occupancy(entry->handle);
}

static void unlink_entry(const struct followed *entry)
{
    struct followed **link = bucket_of(entry->handle);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    note_occupancy(entry->handle);
}

/* Without memory a pause would miscount, so the lane stops. */
static struct followed *add(int64_t handle)
{
    struct followed *entry = table.spares;
    if (entry) {
        table.spares = entry->next;
    } else {
        int saved_errno = errno;
        entry = malloc(sizeof *entry);
        errno = saved_errno;
    }
    if (!entry) {
        lane_stop(&this_lane, LOSS_SPOOL_FAILED);
        return NULL;
    }
    *entry = (struct followed){.handle = handle, .recorded_handle = handle};
    link_entry(entry);
    return entry;
}

static void set_unwritten(struct followed *entry, int64_t count)
{
    table.with_unwritten += (size_t)(count > 0) - (entry->unwritten > 0);
    entry->unwritten = count;
}

static void remove_entry(struct followed *entry)
{
    if (entry->wild)
        atomic_store_explicit(&followed_wildcards, followed_wildcards - 1, memory_order_relaxed);
    unlink_entry(entry);
    entry->next = table.spares;
    table.spares = entry;
}

static void write_entry(struct followed *entry, unsigned pause)
{
    struct lane *lane = &this_lane;
    if (!entry->unwritten)
        return;
    if (entry->persistent) {
        put_skipped_starts(lane,
                           (struct skipped_starts_record){pause, entry->unwritten,
                                                          entry->recorded_handle, entry->handle});
    } else {
        put_request(lane, (struct request_record){entry->handle, entry->place, USE_ONCE});
        put_receive(lane,
                    (struct receive_record){entry->pattern.comm, envelope_peer(entry->pattern),
                                            envelope_tag(entry->pattern), 0, 0});
    }
    entry->recorded_handle = entry->handle;
    set_unwritten(entry, 0);
}

void followed_write(unsigned pause)
{
    for (size_t i = 0; table.with_unwritten && i < 1 << BUCKET_BITS; i++)
        for (struct followed *entry = table.buckets[i]; entry; entry = entry->next)
            write_entry(entry, pause);
}

void follow_persistent(unsigned mode, int64_t request)
{
    pause_lock();
    struct followed *entry = add(request);
    if (entry)
        entry->persistent = true;
    pause_unlock(mode);
}

void follow_wildcard(unsigned mode, int64_t request, const void *place, struct envelope pattern)
{
    pause_lock();
    struct followed *entry = find(request);
    if (!entry || !entry->persistent)
        entry = add(request);
    if (entry) {
        entry->wild = true;
        entry->place = PLACE(place);
        entry->pattern = pattern;
        set_unwritten(entry, is_paused(mode) && !entry->persistent);
        atomic_store_explicit(&followed_wildcards, followed_wildcards + 1, memory_order_relaxed);
    }
    pause_unlock(mode);
}

void followed_started(unsigned mode, int64_t request, int64_t new_request)
{
    struct posted posted;
    if ((pause_number(mode) || new_request != request) && posted_find(request, &posted))
        posted_remember(mode, new_request, posted.envelope);
    if (!is_paused(mode) && new_request == request)
        return;
    pause_lock();
    struct followed *entry = find(request);
    if (entry && new_request != request) {
        unlink_entry(entry);
        entry->handle = new_request;
        link_entry(entry);
    }
    if (entry && is_paused(mode))
        set_unwritten(entry, entry->wild ? 1 : entry->unwritten + 1);
    else if (entry)
        entry->recorded_handle = new_request;
    pause_unlock(mode);
}

/* The merge knows the requests of the present window, and sees how wildcard receives end. Any other
 * has been counted, and nobody will look at its status. */
void followed_cancel(unsigned mode, int64_t request)
{
    struct posted posted;
    if (!posted_find(request, &posted))
        posted = (struct posted){0};
    bool in_this_window = !is_paused(mode) && (posted.mode == mode || pause_number(mode) == 0);
    if (in_this_window || request == always_complete_request ||
        envelope_kind(posted.envelope) == ENVELOPE_COLLECTIVE)
        return;
    pause_lock();
    const struct followed *entry = find(request);
    if (!entry || !entry->wild) {
        pause_begin_records_locked();
        tallies_write_doubt(pause_number((unsigned)posted.mode), posted.envelope);
    }
    pause_unlock(mode);
}

void followed_free(unsigned mode, int64_t request, const void *place)
{
    pause_lock();
    struct followed *entry = find(request);
    if (entry && (is_paused(mode) || entry->unwritten)) {
        pause_begin_records_locked();
        write_entry(entry, pause_number(mode));
        if (is_paused(mode))
            put_release(&this_lane, (struct release_record){request, PLACE(place)});
    }
    if (entry)
        remove_entry(entry);
    pause_unlock(mode);
}

/* So that one thread's open wildcard receive does not make all others' waits take the lock. */
static bool may_be_followed(const MPI_Request *requests, int count)
{
    for (int i = 0; i < count; i++)
        if (atomic_load_explicit(&table.occupied[bucket_number(HANDLE(requests[i]))],
                                 memory_order_relaxed))
            return true;
    return false;
}

struct followed *followed_claim(const MPI_Request *requests, int count)
{
    if (!may_be_followed(requests, count))
        return NULL;
    struct followed *claimed = NULL;
    pause_lock();
    for (int i = count; i-- > 0;) {
        struct followed *entry = find(HANDLE(requests[i]));
        if (entry && entry->wild && !entry->claimed_at) {
            entry->claimed_at = i + 1;
            entry->next_claimed = claimed;
            claimed = entry;
        }
    }
    pause_unlock(0);
    return claimed;
}

/* A persistent request that was not active completes with an empty status. */
static void complete_paused(unsigned mode, struct followed *entry,
                            const struct complete_record *completion)
{
    bool arrived = completion->outcome == OUTCOME_DONE;
    if (arrived && completion->peer < 0)
        return;
    if (entry->unwritten && completion->outcome != OUTCOME_FAILED) {
        set_unwritten(entry, 0);
        if (arrived)
            pause_count_locked(mode, envelope_of(ENVELOPE_RECEIVE, (MPI_Comm)entry->pattern.comm,
                                                 (int)completion->peer, (int)completion->tag));
        return;
    }
    pause_begin_records_locked();
    write_entry(entry, pause_number(mode));
    put_complete(&this_lane, *completion);
}

struct followed *followed_complete(unsigned mode, struct followed *claimed, int index,
                                   struct complete_record completion)
{
    struct followed **link = &claimed;
    while (*link && (*link)->claimed_at != index + 1)
        link = &(*link)->next_claimed;
    struct followed *entry = *link;
    if (!entry)
        return claimed;
    pause_lock();
    *link = entry->next_claimed;
    entry->claimed_at = 0;
    if (is_paused(mode))
        complete_paused(mode, entry, &completion);
    set_unwritten(entry, 0);
    if (!entry->persistent)
        remove_entry(entry);
    pause_unlock(mode);
    return claimed;
}

void followed_release(struct followed *claimed)
{
    pause_lock();
    for (; claimed; claimed = claimed->next_claimed)
        claimed->claimed_at = 0;
    pause_unlock(0);
}
