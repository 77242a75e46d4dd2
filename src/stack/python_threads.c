#include "stack/python_threads.h"

enum { TRIES = 3 };

static struct python_reader reader_for(struct python_watch *watch)
{
    python_watch_clear(watch);
    return (struct python_reader){.access = PYTHON_COPIED, .watch = watch};
}

static void drop_threads_from(struct python_threads *threads, size_t first)
{
    while (threads->all.count > first) {
        struct python_thread *thread = threads->all.at[--threads->all.count];
        python_watch_free(&thread->watch);
        free(thread);
    }
}

/* Moves the entry of a thread state to `place`, making one if there is none from there on. */
static struct python_thread *put_in_place(struct python_threads *threads, uintptr_t state,
                                          size_t place)
{
    size_t i = place;
    while (i < threads->all.count && threads->all.at[i]->state != state)
        i++;
    if (i == threads->all.count) {
        struct python_thread *fresh = calloc(1, sizeof *fresh);
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
        if (!fresh || !ARRAY_RESERVE(&threads->all, i + 1)) {
            free(fresh);
            return NULL;
        }
        fresh->state = state;
        fresh->watch.changed = true;
        threads->all.at[threads->all.count++] = fresh;
    }
    struct python_thread *thread = threads->all.at[i];
    threads->all.at[i] = threads->all.at[place];
    threads->all.at[place] = thread;
    return thread;
}

static bool list_threads(struct python_threads *threads, const struct python_interpreter *python)
{
    uintptr_t own = (uintptr_t)python->this_thread();
    struct python_reader reader = reader_for(&threads->links);
    uintptr_t state = threads->first = python_first_thread(python);
    size_t count = 0;
    for (size_t steps = 0; state && steps < PYTHON_MOST_THREADS; steps++) {
        uintptr_t next = python_word(&reader, state + PYTHON_THREAD_NEXT);
        if (state != own) {
            struct python_thread *thread = put_in_place(threads, state, count);
            if (!thread)
                break;
            thread->pthread = python_word(&reader, state + python->layout.thread_id);
            count++;
        }
        state = next;
    }
    drop_threads_from(threads, count);

    threads->watches.count = 0;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    if (state || !ARRAY_RESERVE(&threads->watches, count + 1))
        return false;
    threads->watches.at[threads->watches.count++] = &threads->links;
    for (size_t i = 0; i < count; i++)
        threads->watches.at[threads->watches.count++] = &threads->all.at[i]->watch;
    return python_watches_check(threads->watches.at, 1, &threads->scratch);
}

void python_threads_reread(struct python_threads *threads, const struct python_interpreter *python,
                           struct python_thread *thread)
{
    struct python_watch *watch = &thread->watch;
    thread->broken = true;
    for (int i = 0; i < TRIES && thread->broken; i++) {
        struct python_reader reader = reader_for(watch);
        uintptr_t top = python_top_of(&python->layout, &reader, thread->state);
        thread->depth = python_walk(python, &reader, top, thread->frames, PYTHON_DEEPEST);
        thread->broken = reader.failed;
    }
    watch->changed |= thread->broken;
    python_watches_check(&watch, 1, &threads->scratch);
}

bool python_threads_look(struct python_threads *threads, const struct python_interpreter *python)
{
    bool same_list = threads->complete && threads->first == python_first_thread(python);
    if (threads->complete &&
        python_watches_check(threads->watches.at, threads->watches.count, &threads->scratch) &&
        same_list)
        return false;

    if (!same_list || threads->links.changed) {
        bool checked = threads->complete;
        threads->complete = false;
        for (int i = 0; i < TRIES && !threads->complete; i++)
            threads->complete = list_threads(threads, python);
        if (threads->complete && !checked)
            python_watches_check(threads->watches.at, threads->watches.count, &threads->scratch);
    }
    for (size_t i = 0; threads->complete && i < threads->all.count; i++)
        if (threads->all.at[i]->watch.changed)
            python_threads_reread(threads, python, threads->all.at[i]);
    return true;
}

void python_threads_free(struct python_threads *threads)
{
    drop_threads_from(threads, 0);
    ARRAY_FREE(&threads->all);
    ARRAY_FREE(&threads->watches);
    python_watch_free(&threads->links);
    python_scratch_free(&threads->scratch);
}
