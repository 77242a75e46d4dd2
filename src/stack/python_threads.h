/* One thread's view of the Python frames of all the others, which run on meanwhile. Nothing is read
 * twice while it stays the same, so a look costs one system call when no thread has moved. It may
 * change errno. */
#ifndef RANKTRACE_STACK_PYTHON_THREADS_H
#define RANKTRACE_STACK_PYTHON_THREADS_H

#include "stack/python_walk.h"

enum { PYTHON_DEEPEST = 256, PYTHON_MOST_THREADS = 1024 };

struct python_thread {
    struct python_watch watch; /* `changed` after a look: the thread has moved while it was read */
    uintptr_t state, pthread;
    bool broken; /* its frames could not be followed to their end */
    size_t depth;
    struct python_frame frames[PYTHON_DEEPEST];
};

/* All zeros has seen nothing yet. */
struct python_threads {
    struct ARRAY_OF(struct python_thread *) all;
    bool complete; /* whether `all` is the whole list */

    uintptr_t first;
    struct python_watch links;
    struct ARRAY_OF(struct python_watch *) watches;
    struct python_scratch scratch;
};

/* Brings the view up to date, and returns whether it may differ from the last. */
bool python_threads_look(struct python_threads *threads, const struct python_interpreter *python);

/* Reads one thread again, whether or not it has moved. */
void python_threads_reread(struct python_threads *threads, const struct python_interpreter *python,
                           struct python_thread *thread);

void python_threads_free(struct python_threads *threads);

#endif
