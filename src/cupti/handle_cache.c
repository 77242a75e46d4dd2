#include "cupti/handle_cache.h"

#include "core/hash.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { ENTRIES = 512 };

/* On the heap: a library that is loaded late has little room for thread-local variables. */
static _Thread_local struct handle_facts *entries;

static struct {
    pthread_once_t once;
    pthread_key_t key;
    bool has_key;
    atomic_uint generation;
} cache = {.once = PTHREAD_ONCE_INIT};

static void release(void *memory)
{
    entries = NULL;
    free(memory);
}

static void create_key(void)
{
    cache.has_key = pthread_key_create(&cache.key, release) == 0;
}

static __attribute__((noinline)) bool create_entries(void)
{
    pthread_once(&cache.once, create_key);
    if (cache.has_key && (entries = calloc(ENTRIES, sizeof *entries)))
        pthread_setspecific(cache.key, entries);
    return entries;
}

struct handle_facts *handle_cache_find(int64_t context, int64_t handle, struct handle_facts *spare)
{
    uint32_t generation = atomic_load_explicit(&cache.generation, memory_order_acquire);
    struct handle_facts *facts = spare;
    if (entries || create_entries()) {
        facts = &entries[hash_mix((uint64_t)context, (uint64_t)handle) % ENTRIES];
        if (facts->context == context && facts->handle == handle && facts->generation == generation)
            return facts;
    }
    *facts = (struct handle_facts){.context = context, .handle = handle, .generation = generation};
    return facts;
}

void handle_cache_forget(void)
{
    cache.generation++;
}
