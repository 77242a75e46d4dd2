/* Three ways to read the interpreter's memory, for three degrees of trust. A reader and a watch
 * belong to one thread. They may change errno. */
#ifndef RANKTRACE_STACK_PYTHON_MEMORY_H
#define RANKTRACE_STACK_PYTHON_MEMORY_H

#include "core/array.h"

#include <string.h>
#include <sys/uio.h>

/* The bytes that a conclusion was drawn from. While they stay the same, so does the conclusion. All
 * zeros is an empty watch. */
struct python_watch {
    struct ARRAY_OF(struct iovec) spans;
    struct bytes expected, mask; /* the spans end to end; the mask leaves out what was not read */
    bool changed;                /* since the bytes were read, or they could not be kept */
    struct iovec window;         /* the last block that was copied */
    uint8_t window_bytes[512];
};

enum python_access {
    PYTHON_DIRECT, /* the thread's own frames, within a native call: they cannot change */
    PYTHON_PROBED, /* its own, in a signal handler: a pointer may be stale. Async-signal-safe */
    PYTHON_COPIED  /* another thread's, which may be freed at any moment: the kernel copies them */
};

struct python_reader {
    enum python_access access;
    bool failed;                /* something could not be read, and was taken as zeros */
    uintptr_t *readable;        /* PROBED: PYTHON_PROBED_PAGES zeros, for the pages that were */
    struct python_watch *watch; /* COPIED: gets all that is read */
};

enum { PYTHON_PROBED_PAGES = 16 };

void python_read_guarded(struct python_reader *reader, uintptr_t address, void *out, size_t size);

static inline void python_read(struct python_reader *reader, uintptr_t address, void *out,
                               size_t size)
{
    if (reader->access == PYTHON_DIRECT)
        memcpy(out, (const void *)address, size);
    else
        python_read_guarded(reader, address, out, size);
}

static inline uintptr_t python_word(struct python_reader *reader, uintptr_t address)
{
    uintptr_t value;
    python_read(reader, address, &value, sizeof value);
    return value;
}

static inline int32_t python_int(struct python_reader *reader, uintptr_t address)
{
    int32_t value;
    python_read(reader, address, &value, sizeof value);
    return value;
}

static inline uint8_t python_byte(struct python_reader *reader, uintptr_t address)
{
    uint8_t value;
    python_read(reader, address, &value, sizeof value);
    return value;
}

/* Whether this process may use the system call that PYTHON_COPIED needs. */
bool python_can_copy(void);

/* Room for python_watches_check. All zeros is empty. */
struct python_scratch {
    struct ARRAY_OF(struct iovec) spans;
    struct bytes bytes;
};

/* Sets `changed` in those whose bytes differ now, and returns whether it is clear in all. It
 * takes one system call for a thousand spans. */
bool python_watches_check(struct python_watch *const *watches, size_t count,
                          struct python_scratch *scratch);

void python_watch_clear(struct python_watch *watch);
void python_watch_free(struct python_watch *watch);
void python_scratch_free(struct python_scratch *scratch);

#endif
