#include "cupti/launch_cache.h"

#include "core/thread_memory.h"
#include "cupti/handle_cache.h"

enum { ENTRY_BITS = 8 };

static _Thread_local struct thread_memory entries;

static inline uint64_t word_at(const uint8_t *parameters, size_t offset)
{
    uint64_t word;
    memcpy(&word, parameters + offset, sizeof word);
    return word;
}

/* A launch that succeeded has less than 4 GiB of shared memory, so the low half tells. */
static inline struct launch_key key_of(const struct api_function *function,
                                       const CUpti_CallbackData *data, uint32_t generation)
{
    const uint8_t *given = data->functionParams;
    uint32_t shared;
    memcpy(&shared, given + function->shared_at, sizeof shared);
    return (struct launch_key){
        {word_at(given, 0), word_at(given, 8), word_at(given, 16), word_at(given, 24)},
        word_at(given, function->stream_at),
        (uintptr_t)data->context,
        shared,
        generation};
}

/* Field by field, which keeps a new key in registers: just after a launch, stores are slow. */
static inline bool are_equal(const struct launch_key *a, const struct launch_key *b)
{
    const uint64_t *x = a->function_and_shape, *y = b->function_and_shape;
    return x[0] == y[0] && x[1] == y[1] && x[2] == y[2] && x[3] == y[3] && a->stream == b->stream &&
           a->context == b->context && a->shared == b->shared && a->generation == b->generation;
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
    return launch->function == function && are_equal(&launch->key, &key) ? launch : NULL;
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
