#include "core/lane.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Room past the limit: for the record that begins just below it, and for the ends of open calls. */
enum { LEAVE_SIZE = 32, SPARE_ROOM = RECORD_MAX_SIZE + 16 * LEAVE_SIZE };

_Thread_local struct lane this_lane;

static pthread_key_t thread_exit_key;
static bool have_thread_exit_key;

static uint8_t *block_end(const struct lane *lane)
{
    return (uint8_t *)lane->block + SPOOL_BLOCK_SIZE;
}

static void begin_at_end_of_block(struct lane *lane)
{
    lane->cursor = (uint8_t *)(lane->block + 1) + lane->block->size;
    lane->limit = block_end(lane) - SPARE_ROOM;
    lane->last_tally = 0;
    memset(lane->last, 0, sizeof lane->last);
}

struct os_name {
    char text[17];
    size_t size;
    uint32_t hash;
};

static struct os_name own_name(void)
{
    struct os_name name = {0};
    prctl(PR_GET_NAME, name.text);
    name.size = strlen(name.text);
    name.hash = (uint32_t)hash_bytes(name.text, name.size);
    return name;
}

/* Threads often name themselves after their first call. The lane must have room. */
static void renew_name(struct lane *lane)
{
    struct os_name name = own_name();
    if (name.hash != lane->name_hash)
        lane_commit_tail(lane, fill_os_name(lane, (struct os_name_record){(int64_t)name.size}),
                         name.text, name.size);
    lane->name_hash = name.hash;
}

/* The next thread carries on in the same block, so short-lived threads cost a few bytes each. This
 * waits for the second round of destructors, since the program's own may still record. */
static void leave_block(void *argument)
{
    struct lane *lane = argument;
    if (!lane->exiting) {
        lane->exiting = true;
        if (pthread_setspecific(thread_exit_key, lane) == 0)
            return;
    }
    /* The child of a fork has no header, and its block is still its parent's. */
    if (!lane->block || !spool_header() || lane->stopped || !lane_reserve(lane))
        return;
    renew_name(lane);
    if (put_thread_end(lane, (struct thread_end_record){clock_now()})) {
        spool_return_block(lane->block);
        *lane = (struct lane){.exiting = true};
    }
}

static void create_thread_exit_key(void)
{
    have_thread_exit_key = pthread_key_create(&thread_exit_key, leave_block) == 0;
}

static bool log_block(struct lane *lane)
{
    if (!spool_log_block(lane->block, &lane->cause))
        return false;
    bool polling = lane->polls_end == lane->cursor;
    begin_at_end_of_block(lane);
    if (lane == &this_lane && lane->name_hash)
        renew_name(lane);
    lane->polls_end = polling ? lane->cursor : NULL;
    return true;
}

static bool take_block(struct lane *lane)
{
    lane->block = spool_take_block(&lane->cause);
    if (!lane->block)
        return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_thread_exit_key);
    if (have_thread_exit_key && lane == &this_lane)
        pthread_setspecific(thread_exit_key, lane);

    begin_at_end_of_block(lane);
    if (lane->limit - lane->cursor <= RECORD_MAX_SIZE && !log_block(lane))
        return false;
    struct os_name name = own_name();
    struct thread_record record = {syscall(SYS_gettid), (int64_t)name.size};
    lane_commit_tail(lane, fill_thread(lane, record), name.text, name.size);
    lane->name_hash = name.hash;
    return true;
}

bool lane_refill(struct lane *lane)
{
    if (lane->stopped)
        return false;
    int saved_errno = errno;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    bool refilled = true;
    if (!lane->block)
        refilled = take_block(lane);
    else if (!lane->cursor)
        begin_at_end_of_block(lane);
    else
        refilled = log_block(lane);
    if (!refilled)
        lane_stop(lane, lane->cause);
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
    return refilled;
}

void lane_stop(struct lane *lane, enum loss_cause cause)
{
    if (lane->stopped)
        return;
    lane->stopped = true;
    lane->cause = cause;
    lane->limit = lane->cursor;
}

void lane_lose(const struct lane *lane, enum table table)
{
    loss_add(table, lane->cause, 1, lane->last[CODING_TIME], clock_now());
}

bool lane_has_spare_room(const struct lane *lane)
{
    return lane->block && block_end(lane) - lane->cursor >= LEAVE_SIZE;
}

void lane_commit_tail(struct lane *lane, uint8_t *at, const void *tail, size_t size)
{
    memcpy(at, tail, size);
    lane_commit(lane, at + size);
}
