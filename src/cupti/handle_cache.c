#include "cupti/handle_cache.h"

#include "core/hash.h"
#include "core/thread_memory.h"

enum { ENTRIES = 512 };

static _Thread_local struct thread_memory memory;

atomic_uint handle_cache_changes;

struct handle_facts *handle_cache_find(int64_t context, int64_t handle, struct handle_facts *spare)
{
    uint32_t generation = handle_cache_generation();
    struct handle_facts *entries = thread_memory_get(&memory, ENTRIES * sizeof *entries);
    struct handle_facts *facts = spare;
    if (entries) {
        facts = &entries[hash_mix((uint64_t)context, (uint64_t)handle) % ENTRIES];
        if (facts->context == context && facts->handle == handle && facts->generation == generation)
            return facts;
    }
    *facts = (struct handle_facts){.context = context, .handle = handle, .generation = generation};
    return facts;
}

void handle_cache_forget(void)
{
    handle_cache_changes++;
}
