#include "core/notes.h"

#include "core/failure.h"
#include "core/journal.h"
#include "core/message.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

static struct {
    pthread_mutex_t lock;
    struct dictionary texts, said;
    bool storing;
    int32_t stored, taken;
} notes = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void store_new_notes(void)
{
    for (; notes.storing && notes.stored < dictionary_count(&notes.texts); notes.stored++) {
        struct note_record record = {journal_text(dictionary_key(&notes.texts, notes.stored))};
        struct lane *lane = journal_lock();
        if (!put_note(lane, record))
            lane_lose(lane, TABLE_notes);
        journal_unlock();
    }
}

void note(const char *format, ...)
{
    int saved_errno = errno;
    char text[2 * FAILURE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&notes.lock);
    dictionary_add(&notes.texts, text, strlen(text));
    store_new_notes();
    pthread_mutex_unlock(&notes.lock);
    errno = saved_errno;
}

void note_failure(const char *consequence)
{
    if (failure())
        note("%s: %s", consequence, failure());
    failure_clear();
}

void note_failure_at_once(const char *consequence)
{
    if (failure() && is_launchers_first()) {
        char text[2 * FAILURE_SIZE];
        snprintf(text, sizeof text, "%s: %s", consequence, failure());
        if (!note_was_said(text))
            say("%s.", text);
        pthread_mutex_lock(&notes.lock);
        dictionary_add(&notes.said, text, strlen(text));
        pthread_mutex_unlock(&notes.lock);
    }
    note_failure(consequence);
}

bool note_was_said(const char *text)
{
    pthread_mutex_lock(&notes.lock);
    bool said = dictionary_find(&notes.said, text, strlen(text)) >= 0;
    pthread_mutex_unlock(&notes.lock);
    return said;
}

void notes_begin_storing(void)
{
    pthread_mutex_lock(&notes.lock);
    notes.storing = true;
    store_new_notes();
    pthread_mutex_unlock(&notes.lock);
}

void notes_take(struct dictionary *into)
{
    pthread_mutex_lock(&notes.lock);
    for (; notes.taken < dictionary_count(&notes.texts); notes.taken++)
        dictionary_add(into, dictionary_key(&notes.texts, notes.taken),
                       dictionary_key_size(&notes.texts, notes.taken));
    pthread_mutex_unlock(&notes.lock);
}
