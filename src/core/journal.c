#include "core/journal.h"

#include "core/dictionary.h"

#include <errno.h>
#include <pthread.h>

static struct {
    pthread_mutex_t lock;
    struct lane lane;
    struct dictionary texts;
    int32_t stored_texts;
    uint32_t frames, sites;
} journal = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct lane *journal_lock(void)
{
    pthread_mutex_lock(&journal.lock);
    if (!journal.lane.block && !(journal.lane.block = spool_journal_block()))
        lane_stop(&journal.lane, LOSS_SPOOL_FAILED);
    return &journal.lane;
}

void journal_unlock(void)
{
    pthread_mutex_unlock(&journal.lock);
}

static uint32_t unlock_with(bool stored, int64_t id)
{
    journal_unlock();
    if (stored)
        return (uint32_t)id;
    lane_stop(&this_lane, LOSS_SPOOL_FAILED);
    return 0;
}

static bool store_text(struct lane *lane, int64_t id, const uint8_t *data, size_t size)
{
    while (size > 0) {
        size_t piece = size < RECORD_MAX_TAIL ? size : RECORD_MAX_TAIL;
        if (!lane_reserve(lane))
            return false;
        lane_commit_tail(lane, fill_text(lane, (struct text_record){id, (int64_t)piece}), data,
                         piece);
        data += piece;
        size -= piece;
    }
    return true;
}

uint32_t journal_bytes(const void *data, size_t size)
{
    if (size == 0)
        return 0;
    int saved_errno = errno;
    struct lane *lane = journal_lock();
    int32_t index = dictionary_add(&journal.texts, data, size);
    if (index == journal.stored_texts && store_text(lane, index + 1, data, size))
        journal.stored_texts++;
    errno = saved_errno;
    return unlock_with(index >= 0 && index < journal.stored_texts, index + 1);
}

uint32_t journal_text(const char *text)
{
    return text ? journal_bytes(text, strlen(text)) : 0;
}

uint32_t journal_frame(struct frame_record frame)
{
    struct lane *lane = journal_lock();
    frame.id = ++journal.frames;
    return unlock_with(put_frame(lane, frame), frame.id);
}

uint32_t journal_site(enum table table, const char *name, const char *success, uint32_t frame)
{
    struct site_record site = {0, table, journal_text(name), journal_text(success), frame};
    struct lane *lane = journal_lock();
    site.id = ++journal.sites;
    return unlock_with(put_site(lane, site), site.id);
}
