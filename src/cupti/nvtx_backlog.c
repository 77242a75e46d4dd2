#include "cupti/nvtx_backlog.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Once rows are refused there is still room for names and ids, and beyond that for the ends of
 * all that was kept. */
enum { ROWS_LIMIT = 16 << 20, NAMES_LIMIT = ROWS_LIMIT + (1 << 20), ENDS_LIMIT = 2 * NAMES_LIMIT };

/* Which of the two will be the local counter is not known yet. */
struct stamp {
    int64_t processor, monotonic;
};

struct waiting {
    struct waiting *next, *previous;
    struct nvtx_event event;
    struct attributes_record attributes;
    struct stamp stamp;
    int32_t tid;
    char name[];
};

struct refusals {
    int64_t count;
    struct stamp first, last;
};

static struct {
    pthread_mutex_t lock;
    bool closed, full;
    struct waiting *first, *last;
    size_t size;
    struct refusals ranges, marks;
} backlog = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local int32_t own_tid;

static struct stamp stamp_now(void)
{
    return (struct stamp){clock_processor_counter(), clock_monotonic_ns()};
}

static void lock(void)
{
    pthread_mutex_lock(&backlog.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&backlog.lock);
}

static void drop(struct waiting *waiting)
{
    *(waiting->previous ? &waiting->previous->next : &backlog.first) = waiting->next;
    *(waiting->next ? &waiting->next->previous : &backlog.last) = waiting->previous;
    backlog.size -= sizeof *waiting + waiting->event.name_size;
    free(waiting);
}

/* The child of a fork may be recorded by itself, and has done none of this. */
static void unlock_in_child(void)
{
    for (struct waiting *waiting = backlog.first, *next; waiting; waiting = next) {
        next = waiting->next;
        if (waiting->event.kind != KIND_category_name)
            drop(waiting);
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
    size_t size = sizeof(struct waiting) + event->name_size;
    struct waiting *waiting = backlog.size + size <= limit ? malloc(size) : NULL;
    if (!waiting)
        return false;
    *waiting = (struct waiting){
        .previous = backlog.last, .event = *event, .stamp = stamp_now(), .tid = own_tid};
    if (event->attributes) {
        waiting->attributes = *event->attributes;
        waiting->event.attributes = &waiting->attributes;
    }
    if (event->name_size)
        memcpy(waiting->name, event->name, event->name_size);
    waiting->event.name = waiting->name;
    *(backlog.last ? &backlog.last->next : &backlog.first) = waiting;
    backlog.last = waiting;
    backlog.size += size;
    return true;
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
    struct waiting *waiting = backlog.last;
    for (int steps = 0; waiting && steps < MOST_STEPS; steps++, waiting = waiting->previous) {
        if (waiting->event.kind == KIND_id_push && waiting->tid == own_tid &&
            waiting->event.level == level) {
            drop(waiting);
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

/* `offset` is not 0 only for a counter that a test has shifted. */
static int64_t counter_at(struct stamp stamp, int64_t offset)
{
    return clock_is_tsc() ? stamp.processor + offset : stamp.monotonic;
}

static void date_back(int64_t time)
{
    struct spool_header *header = spool_header();
    if (header && header->started.counter - time > header->backdated)
        header->backdated = header->started.counter - time;
}

static void count_refusals(enum table table, const struct refusals *refusals, int64_t offset)
{
    loss_add(table, LOSS_EARLY, refusals->count, counter_at(refusals->first, offset),
             counter_at(refusals->last, offset));
}

/* They get a lane of their own, since the caller's may hold later records already. */
static void write_events(bool only_ids, int64_t offset)
{
    struct lane lane = {0};
    int32_t tid = 0;
    for (struct waiting *waiting = backlog.first, *next; waiting; waiting = next) {
        next = waiting->next;
        if (!only_ids || nvtx_event_is_id(&waiting->event)) {
            int64_t time = counter_at(waiting->stamp, offset);
            if (nvtx_event_table(&waiting->event) != TABLE_none)
                date_back(time);
            if (waiting->tid != tid &&
                put_as_thread(&lane, (struct as_thread_record){waiting->tid}))
                tid = waiting->tid;
            /* A lane that has stopped still takes ends, which must not pass for another thread's.
             */
            if (waiting->tid == tid || !nvtx_event_ends(&waiting->event))
                nvtx_event_write(&lane, &waiting->event, &time);
        }
        drop(waiting);
    }
}

void nvtx_backlog_close(bool only_ids, void (*then)(void))
{
    int saved_errno = errno;
    lock_guarded();
    int64_t offset = clock_reads_processor ? 0 : clock_now() - clock_processor_counter();
    write_events(only_ids, offset);
    if (!only_ids) {
        count_refusals(TABLE_ranges, &backlog.ranges, offset);
        count_refusals(TABLE_marks, &backlog.marks, offset);
    }
    backlog.closed = true;
    then();
    unlock();
    errno = saved_errno;
}
