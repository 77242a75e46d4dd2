#include "cupti/launch_cache.h"

#include "core/thread_memory.h"
#include "cupti/handle_cache.h"

enum { ENTRY_BITS = 8 };

static _Thread_local struct thread_memory entries;

/* A launch that succeeded has less than 4 GiB of shared memory, so the low half tells. */
static inline struct launch_key key_of(const struct api_function *function,
                                       const CUpti_CallbackData *data, uint32_t generation)
{
    const uint8_t *parameters = data->functionParams;
    struct launch_key key = {.context = (uintptr_t)data->context, .generation = generation};
    memcpy(key.function_and_shape, parameters, sizeof key.function_and_shape);
    memcpy(&key.stream, parameters + function->stream_at, sizeof key.stream);
    memcpy(&key.shared, parameters + function->shared_at, sizeof key.shared);
    return key;
}

static inline struct known_launch *entry_for(const struct launch_key *key)
{
    const uint64_t *words = key->function_and_shape;
    uint64_t hash = hash_mix(hash_mix(words[0], words[1]) + words[2], key->stream);
    return (struct known_launch *)entries.bytes + (hash >> (64 - ENTRY_BITS));
}

const struct known_launch *launch_cache_find(const struct api_function *function,
                                             const CUpti_CallbackData *data)
{
    if (!entries.bytes || !data->functionParams)
        return NULL;
    struct launch_key key = key_of(function, data, handle_cache_generation());
    const struct known_launch *launch = entry_for(&key);
    return launch->function == function && memcmp(&launch->key, &key, sizeof key) == 0 ? launch
                                                                                       : NULL;
}

void launch_cache_keep(const struct api_function *function, const CUpti_CallbackData *data,
                       uint32_t generation, const uint8_t *record, size_t size)
{
    if (!data->context || !data->functionParams || size > sizeof(struct known_launch){0}.record ||
        !thread_memory_get(&entries, sizeof(struct known_launch) << ENTRY_BITS))
        return;
    struct launch_key key = key_of(function, data, generation);
    struct known_launch *launch = entry_for(&key);
    launch->key = key;
    launch->function = function;
    launch->size = (uint8_t)size;
    memcpy(launch->record, record, size);
}
