/* Memory that a thread has to itself until it ends. It is on the heap, since a library that is
 * loaded late has little room for thread-local variables. */
#ifndef RANKTRACE_CORE_THREAD_MEMORY_H
#define RANKTRACE_CORE_THREAD_MEMORY_H

#include <stddef.h>

/* Declare it _Thread_local. */
struct thread_memory {
    void *bytes;
    struct thread_memory *next;
};

void *thread_memory_make(struct thread_memory *memory, size_t size);

/* All zeros the first time; NULL if it cannot be had. */
static inline void *thread_memory_get(struct thread_memory *memory, size_t size)
{
    return memory->bytes ? memory->bytes : thread_memory_make(memory, size);
}

#endif
