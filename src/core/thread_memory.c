#include "core/thread_memory.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

static pthread_key_t key;
static bool has_key;

static void release(void *first)
{
    for (struct thread_memory *memory = first; memory; memory = memory->next) {
        free(memory->bytes);
        memory->bytes = NULL;
    }
}

static void create_key(void)
{
    has_key = pthread_key_create(&key, release) == 0;
}

void *thread_memory_make(struct thread_memory *memory, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    if (has_key && (memory->bytes = calloc(1, size))) {
        memory->next = pthread_getspecific(key);
        pthread_setspecific(key, memory);
    }
    return memory->bytes;
}
