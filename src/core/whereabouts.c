#include "core/whereabouts.h"

#include "core/clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

_Thread_local struct whereabouts this_whereabouts;

static struct {
    pthread_mutex_t lock;
    struct listed_thread *first;
    pthread_key_t key;
    bool has_key, disowned;
} threads = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The thread stays marked as listed, since its later calls could not be taken off the list again.
 */
static void take_off_list(void *thread)
{
    if (threads.disowned)
        return;
    pthread_mutex_lock(&threads.lock);
    struct listed_thread **link = &threads.first;
    while (*link != thread)
        link = &(*link)->next;
    *link = (*link)->next;
    pthread_mutex_unlock(&threads.lock);
    free(thread);
}

static void create_key(void)
{
    threads.has_key = pthread_key_create(&threads.key, take_off_list) == 0;
}

void whereabouts_list_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    this_whereabouts.listed = true;
    if (threads.disowned)
        return;
    int saved_errno = errno;
    pthread_once(&once, create_key);
    struct listed_thread *thread = threads.has_key ? calloc(1, sizeof *thread) : NULL;
    if (thread && pthread_setspecific(threads.key, thread) == 0) {
        thread->notes = &this_whereabouts;
        thread->tid = (int32_t)syscall(SYS_gettid);
        pthread_mutex_lock(&threads.lock);
        thread->next = threads.first;
        threads.first = thread;
        pthread_mutex_unlock(&threads.lock);
    } else {
        free(thread);
    }
    errno = saved_errno;
}

static void update(struct call_history *history, struct call_note note, int64_t now)
{
    bool finished = note.finished != history->seen.finished;
    bool polled = note.fruitless != history->seen.fruitless;
    if (finished || polled || note.inside != history->seen.inside)
        history->moved = now;
    if (finished) {
        history->polling_since = 0;
    } else if (polled) {
        history->polling_since = history->polling_since ? history->polling_since : now;
        history->polled = now;
    }
    history->seen = note;
}

void whereabouts_look(void (*visit)(const struct listed_thread *thread, void *context),
                      void *context)
{
    pthread_mutex_lock(&threads.lock);
    int64_t now = clock_monotonic_ns();
    for (struct listed_thread *thread = threads.first; thread; thread = thread->next) {
        for (int layer = 0; layer < CALL_LAYERS; layer++)
            update(&thread->history[layer], thread->notes->calls[layer], now);
        if (visit)
            visit(thread, context);
    }
    pthread_mutex_unlock(&threads.lock);
}

void whereabouts_disown(void)
{
    threads.disowned = true;
}
