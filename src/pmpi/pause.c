#include "pmpi/pause.h"

#include "core/lane.h"
#include "core/switches.h"
#include "pmpi/followed.h"
#include "pmpi/tallies.h"

#include <pthread.h>

enum { ATTENTION = MODE_SWITCHED | MODE_WATCHES };

atomic_uint wrappers_mode;

static struct {
    bool threaded, with_queries;
    pthread_mutex_t lock;
    unsigned settled;      /* the mode in force, without ATTENTION */
    _Atomic int64_t began; /* the latest pause */
    const char *watched;
    void (*hear)(void);
} pausing = {.lock = PTHREAD_MUTEX_INITIALIZER};

void pause_lock(void)
{
    if (pausing.threaded)
        pthread_mutex_lock(&pausing.lock);
}

static inline void unlock(void)
{
    if (pausing.threaded)
        pthread_mutex_unlock(&pausing.lock);
}

/* Without these records other threads' rows would get numbers that are wrong and still join. */
void pause_end_records(void)
{
    struct spool_header *header = spool_header();
    if (this_lane.stopped && header && !header->uncounted_since)
        header->uncounted_since = pausing.began;
}

/* The tallies go first, since the records that follow may give a communicator's handle away. */
static void begin_records(int64_t now, int64_t start)
{
    put_passed(&this_lane, (struct passed_record){now, start});
    tallies_write(pause_number(pausing.settled));
}

void pause_begin_records_locked(void)
{
    int64_t now = clock_now();
    begin_records(now, now);
}

void pause_begin_records(int64_t start)
{
    pause_lock();
    begin_records(clock_now(), start);
    unlock();
}

static bool is_late(unsigned mode)
{
    return is_paused(mode) && mode != pausing.settled;
}

void pause_unlock(unsigned mode)
{
    if (is_late(mode)) {
        pause_begin_records_locked();
        followed_write(pause_number(mode));
    }
    if (is_paused(mode))
        pause_end_records();
    unlock();
}

static __attribute__((noinline)) void count_by_writing(unsigned mode, struct envelope envelope)
{
    pause_begin_records_locked();
    tallies_add(envelope);
    if (is_late(mode))
        tallies_write(pause_number(mode));
    pause_end_records();
}

void pause_count_locked(unsigned mode, struct envelope envelope)
{
    if (mode != pausing.settled || !tallies_add(envelope))
        count_by_writing(mode, envelope);
}

void pause_count(unsigned mode, struct envelope envelope)
{
    pause_lock();
    pause_count_locked(mode, envelope);
    unlock();
}

static void settle(bool on)
{
    unsigned pauses = pause_number(pausing.settled);
    if (on && is_paused(pausing.settled)) {
        put_resume(&this_lane, (struct resume_record){clock_now()});
        tallies_write(pauses);
        followed_write(pauses);
        pause_end_records();
    } else if (!on && !is_paused(pausing.settled)) {
        pauses++;
        pausing.began = clock_now();
        put_pause(&this_lane, (struct pause_record){pausing.began});
        pause_end_records();
    }
    unsigned recording = MODE_RECORDS | (pausing.with_queries ? MODE_QUERIES : 0);
    pausing.settled = pauses * MODE_PAUSE | (on ? recording : MODE_PAUSED);
}

/* The new mode is published last, so no thread records ahead of the tallies. */
static unsigned follow_switch(void)
{
    pause_lock();
    unsigned mode = wrappers_mode;
    while (mode & MODE_SWITCHED) {
        bool on = switched_on & PART_mpi;
        settle(on);
        unsigned next = pausing.settled | (mode & MODE_WATCHES);
        if (!atomic_compare_exchange_strong(&wrappers_mode, &mode, next))
            continue;
        mode = next;
        if (on != !!(switched_on & PART_mpi) &&
            atomic_compare_exchange_strong(&wrappers_mode, &mode, next | MODE_SWITCHED))
            mode |= MODE_SWITCHED;
    }
    unlock();
    return mode;
}

unsigned pause_attend(const char *function)
{
    if (pausing.watched && strcmp(function, pausing.watched) == 0)
        pausing.hear();
    unsigned mode = wrappers_mode;
    return (mode & MODE_SWITCHED ? follow_switch() : mode) & ~ATTENTION;
}

bool pause_wants_queries(void)
{
    return pausing.with_queries && switch_is_on(PART_mpi);
}

static void on_switch(void)
{
    unsigned mode = wrappers_mode;
    while (mode && !atomic_compare_exchange_weak(&wrappers_mode, &mode, mode | MODE_SWITCHED))
        continue;
}

void wrappers_watch(const char *function, void (*hear)(void))
{
    pausing.watched = function;
    pausing.hear = hear;
}

void wrappers_start(bool with_queries)
{
    int level = MPI_THREAD_MULTIPLE;
    pmpi.Query_thread(&level);
    pausing.threaded = level == MPI_THREAD_MULTIPLE;
    pausing.with_queries = with_queries;
    wrappers_mode = MODE_SWITCHED | (pausing.watched ? MODE_WATCHES : 0);
    switches_listen(on_switch);
}

void wrappers_stop(void)
{
    wrappers_mode = 0;
}
