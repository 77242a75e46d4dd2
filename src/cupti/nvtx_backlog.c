#include "cupti/nvtx_backlog.h"

#include "cupti/nvtx_waiting.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Once rows are refused there is still room for names and ids, and beyond that for the ends of
 * all that was kept. */
enum { ROWS_LIMIT = 16 << 20, NAMES_LIMIT = ROWS_LIMIT + (1 << 20), ENDS_LIMIT = 2 * NAMES_LIMIT };

struct refusals {
    int64_t count;
    struct stamp first, last;
};

static struct {
    pthread_mutex_t lock;
    bool closed, full;
    struct waiting_list list;
    struct refusals ranges, marks;
} backlog = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local int32_t own_tid;

static void lock(void)
{
    pthread_mutex_lock(&backlog.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&backlog.lock);
}

/* The child of a fork may be recorded by itself, and has done none of this. */
static void unlock_in_child(void)
{
    for (struct waiting *waiting = backlog.list.first, *next; waiting; waiting = next) {
        next = waiting->next;
        if (waiting->event.kind != KIND_category_name)
            waiting_drop(&backlog.list, waiting);
    }
    backlog.full = false;
    backlog.ranges.count = backlog.marks.count = 0;
    own_tid = 0;
    unlock();
}

static void guard_forks(void)
{
    pthread_atfork(lock, unlock, unlock_in_child);
}

static void lock_guarded(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    lock();
}

static bool append(const struct nvtx_event *event, size_t limit)
{
    return waiting_append(&backlog.list, event, own_tid, limit);
}

/* The thread may be gone by the time that there is a spool. */
static void introduce_thread(void)
{
    char name[17] = "";
    prctl(PR_GET_NAME, name);
    own_tid = (int32_t)syscall(SYS_gettid);
    append(
        &(struct nvtx_event){
            .kind = KIND_thread_name, .id = own_tid, .name = name, .name_size = strlen(name)},
        ROWS_LIMIT);
}

static bool keep_row(const struct nvtx_event *event)
{
    backlog.full = backlog.full || !append(event, ROWS_LIMIT);
    if (!backlog.full)
        return true;
    struct refusals *refusals = event->kind == KIND_mark ? &backlog.marks : &backlog.ranges;
    refusals->last = stamp_now();
    if (refusals->count++ == 0)
        refusals->first = refusals->last;
    return false;
}

/* No call was recorded under an id that has come and gone, so its push is taken back. */
static bool take_back_id(uint32_t level)
{
    enum { MOST_STEPS = 64 };
    struct waiting *waiting = backlog.list.last;
    for (int steps = 0; waiting && steps < MOST_STEPS; steps++, waiting = waiting->previous) {
        if (waiting->event.kind == KIND_id_push && waiting->tid == own_tid &&
            waiting->event.level == level) {
            waiting_drop(&backlog.list, waiting);
            return true;
        }
    }
    return false;
}

static bool keep(const struct nvtx_event *event)
{
    if (!own_tid)
        introduce_thread();
    if (nvtx_event_table(event) != TABLE_none)
        return keep_row(event);
    if (event->kind == KIND_id_pop && take_back_id(event->level))
        return true;
    return append(event, nvtx_event_ends(event) ? ENDS_LIMIT : NAMES_LIMIT);
}

enum backlog_answer nvtx_backlog_add(const struct nvtx_event *event)
{
    int saved_errno = errno;
    lock_guarded();
    enum backlog_answer answer = backlog.closed ? BACKLOG_CLOSED
                                 : keep(event)  ? BACKLOG_KEPT
                                                : BACKLOG_FULL;
    unlock();
    errno = saved_errno;
    return answer;
}

static void count_refusals(enum table table, const struct refusals *refusals)
{
    loss_add(table, LOSS_EARLY, refusals->count, stamp_counter(refusals->first),
             stamp_counter(refusals->last));
}

/* They get a lane of their own, since the caller's may hold later records already. */
static void write_events(bool only_ids)
{
    struct late_lane lane = {0};
    for (struct waiting *waiting; (waiting = backlog.list.first);) {
        if (!only_ids || nvtx_event_is_id(&waiting->event))
            waiting_write(&lane, waiting);
        waiting_drop(&backlog.list, waiting);
    }
}

void nvtx_backlog_close(bool only_ids, void (*then)(void))
{
    int saved_errno = errno;
    lock_guarded();
    write_events(only_ids);
    if (!only_ids) {
        count_refusals(TABLE_ranges, &backlog.ranges);
        count_refusals(TABLE_marks, &backlog.marks);
    }
    backlog.closed = true;
    then();
    unlock();
    errno = saved_errno;
}
