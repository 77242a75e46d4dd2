#include "cupti/nvtx_held.h"

#include "core/array.h"
#include "core/notes.h"
#include "core/switches.h"
#include "cupti/nvtx_waiting.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Threads seldom share a shelf, so they do not wait for each other. A pushed range lies on its
 * thread's, and a started one, which any thread may end, on that of its id. */
enum { SHELVES = 64, SHELF_LIMIT = 256 << 10 };

struct shelf {
    _Alignas(64) pthread_mutex_t lock;
    struct waiting_list list;
    atomic_bool in_use;
};

struct store {
    struct shelf shelves[SHELVES];
    struct late_lane lane;
    atomic_bool overflowed;
    bool was_on;
};

enum { ID_PARTS = PART_cuda | PART_gpu };

/* All zeros is an unlocked mutex on Linux. */
static struct {
    struct store ranges, ids;
    bool only_ids;
} held;

static _Thread_local int32_t own_tid;

/* The child of a fork may be recorded by itself, and has begun none of these. */
static void forget_in_child(void)
{
    memset(&held, 0, sizeof held);
    own_tid = 0;
}

static void guard_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}

static struct shelf *shelf_of(struct store *store, const struct nvtx_event *event)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!own_tid) {
        int saved_errno = errno;
        pthread_once(&once, guard_forks);
        own_tid = (int32_t)syscall(SYS_gettid);
        errno = saved_errno;
    }
    bool by_id = event->kind == KIND_range_start || event->kind == KIND_range_end;
    return &store->shelves[(uint64_t)(by_id ? event->id : own_tid) % SHELVES];
}

static bool is_ended_by(const struct waiting *waiting, const struct nvtx_event *end)
{
    const struct nvtx_event *begun = &waiting->event;
    if (end->kind == KIND_range_end)
        return begun->kind == KIND_range_start && begun->id == end->id;
    return begun->kind != KIND_range_start && waiting->tid == own_tid &&
           begun->domain == end->domain && begun->level == end->level;
}

static enum held_answer take_back(struct shelf *shelf, const struct nvtx_event *end)
{
    struct waiting *waiting = shelf->list.last;
    while (waiting && !is_ended_by(waiting, end))
        waiting = waiting->previous;
    if (!waiting)
        return HELD_NOT;
    waiting_drop(&shelf->list, waiting);
    return HELD_DROPPED;
}

/* The switch is read again under the lock, so nothing is put on a shelf that has been emptied. */
static enum held_answer hold(struct store *store, struct shelf *shelf, unsigned parts,
                             const struct nvtx_event *event)
{
    if (switch_is_on(parts))
        return HELD_NOT;
    if (waiting_append(&shelf->list, event, own_tid, SHELF_LIMIT))
        return HELD_KEPT;
    store->overflowed = true;
    return HELD_DROPPED;
}

enum held_answer nvtx_held_offer(const struct nvtx_event *event)
{
    bool is_id = nvtx_event_is_id(event);
    bool ends = nvtx_event_ends(event);
    unsigned parts = is_id ? ID_PARTS : PART_ranges;
    if (!ends && (switch_is_on(parts) || (!is_id && nvtx_event_table(event) == TABLE_none)))
        return HELD_NOT;
    if (event->kind == KIND_mark)
        return HELD_DROPPED;
    struct store *store = is_id ? &held.ids : &held.ranges;
    struct shelf *shelf = shelf_of(store, event);
    if (ends && !atomic_load_explicit(&shelf->in_use, memory_order_relaxed))
        return HELD_NOT;

    int saved_errno = errno;
    pthread_mutex_lock(&shelf->lock);
    enum held_answer answer = ends ? take_back(shelf, event) : hold(store, shelf, parts, event);
    atomic_store_explicit(&shelf->in_use, shelf->list.first != NULL, memory_order_relaxed);
    pthread_mutex_unlock(&shelf->lock);
    errno = saved_errno;
    return answer;
}

static struct waiting_list *earliest(struct waiting_list lists[static SHELVES])
{
    struct waiting_list *best = NULL;
    for (struct waiting_list *list = lists; list < lists + SHELVES; list++)
        if (list->first &&
            (!best || stamp_counter(list->first->stamp) < stamp_counter(best->first->stamp)))
            best = list;
    return best;
}

/* All of them began after the last window had opened, so the lane stays in order of time. */
static void write_out(struct store *store)
{
    struct waiting_list lists[SHELVES];
    for (size_t i = 0; i < SHELVES; i++) {
        struct shelf *shelf = &store->shelves[i];
        pthread_mutex_lock(&shelf->lock);
        lists[i] = shelf->list;
        shelf->list = (struct waiting_list){0};
        shelf->in_use = false;
        pthread_mutex_unlock(&shelf->lock);
    }
    for (struct waiting_list *list; (list = earliest(lists));) {
        waiting_write(&store->lane, list->first);
        waiting_drop(list, list->first);
    }
    if (atomic_exchange(&store->overflowed, false))
        note("some ranges or ids that were open when a window opened may be missing: too many were "
             "open at once during the pause");
}

static void follow(struct store *store, bool on)
{
    if (on && !store->was_on)
        write_out(store);
    store->was_on = on;
}

/* It cannot be left to each thread, which may make no annotation for the rest of its life. */
static void follow_switches(void)
{
    follow(&held.ranges, !held.only_ids && switch_is_on(PART_ranges));
    follow(&held.ids, switch_is_on(ID_PARTS));
}

void nvtx_held_start(bool only_ids)
{
    held.only_ids = only_ids;
    switches_listen(follow_switches);
}
