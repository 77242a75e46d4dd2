#include "stack/python.h"

#include "core/notes.h"
#include "stack/python_code.h"
#include "stack/python_threads.h"

#include <errno.h>
#include <stdatomic.h>

/* Finalisation frees the states of all other threads, even of one that is in a native call. It
 * leaves their frames alone. */
static inline bool is_alive(const struct python_interpreter *python, uintptr_t thread)
{
    return !python->is_finalizing() || python_first_thread(python) == thread;
}

static size_t own_frames(struct python_reader *reader, struct python_frame *frames, size_t most)
{
    const struct python_interpreter *python = python_interpreter();
    uintptr_t thread = python ? (uintptr_t)python->this_thread() : 0;
    if (!thread || !is_alive(python, thread))
        return 0;
    uintptr_t top = python_top_of(&python->layout, reader, thread);
    atomic_thread_fence(memory_order_acquire);
    if (!top || !is_alive(python, thread))
        return 0;
    int saved_errno = errno;
    size_t count = python_walk(python, reader, top, frames, most);
    errno = saved_errno;
    return count;
}

static void note_overflow(void)
{
    static atomic_bool noted;
    if (atomic_load_explicit(&noted, memory_order_relaxed) || atomic_exchange(&noted, true))
        return;
    int saved_errno = errno;
    note("some Python frames are named <unknown>: there is no more room for copies of their code");
    errno = saved_errno;
}

size_t python_frames(struct python_frame *frames, size_t most)
{
    size_t count = own_frames(&(struct python_reader){.access = PYTHON_DIRECT}, frames, most);
    if (count && python_codes_overflowed())
        note_overflow();
    return count;
}

/* What comes before a break in the chain is not to be trusted either. */
size_t python_frames_in_handler(struct python_frame *frames, size_t most)
{
    int saved_errno = errno;
    uintptr_t readable[PYTHON_PROBED_PAGES] = {0};
    struct python_reader reader = {.access = PYTHON_PROBED, .readable = readable};
    size_t count = own_frames(&reader, frames, most);
    errno = saved_errno;
    return reader.failed ? 0 : count;
}

size_t python_frames_of(uintptr_t pthread, struct python_frame *frames, size_t most)
{
    const struct python_interpreter *python = python_interpreter();
    if (!python || !pthread || python->is_finalizing())
        return 0;
    int saved_errno = errno;
    struct python_watch watch = {0};
    struct python_reader reader = {.access = PYTHON_COPIED, .watch = &watch};
    size_t count = 0;
    uintptr_t state = python_first_thread(python);
    for (int i = 0; state && !count && i < PYTHON_MOST_THREADS; i++) {
        if (python_word(&reader, state + python->layout.thread_id) == pthread)
            count = python_walk(python, &reader, python_top_of(&python->layout, &reader, state),
                                frames, most);
        state = python_word(&reader, state + PYTHON_THREAD_NEXT);
    }
    python_watch_free(&watch);
    errno = saved_errno;
    return reader.failed ? 0 : count;
}
