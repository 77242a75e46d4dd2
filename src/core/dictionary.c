#include "core/dictionary.h"

#include "core/failure.h"

static bool grow(struct dictionary *dictionary)
{
    size_t count = dictionary->slots.count ? dictionary->slots.count * 2 : 16;
    int32_t *slots = allocate(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t id = 0; id < dictionary->entries.count; id++) {
        size_t i = dictionary->entries.at[id].hash & (count - 1);
        while (slots[i])
            i = (i + 1) & (count - 1);
        slots[i] = (int32_t)id + 1;
    }
    free(dictionary->slots.at);
    dictionary->slots = (struct ids){slots, count, count};
    return true;
}

int32_t dictionary_add(struct dictionary *dictionary, const void *key, size_t size)
{
    if (size > UINT32_MAX || dictionary->entries.count >= INT32_MAX - 1) {
        failure_set("a name of 4 GiB, or 2^31 distinct names");
        return -1;
    }
    if (dictionary->entries.count * 2 >= dictionary->slots.count && !grow(dictionary))
        return -1;
    uint32_t hash = (uint32_t)hash_bytes(key, size);
    int32_t *slot = dictionary_slot(dictionary, key, size, hash);
    if (*slot)
        return *slot - 1;

    size_t offset = dictionary->keys.count;
    if (!ARRAY_RESIZE(&dictionary->keys, offset + (size + 8) / 8 * 8) ||
        !ARRAY_PUSH(&dictionary->entries, (struct dictionary_entry){offset, (uint32_t)size, hash}))
        return -1;
    if (size)
        memcpy(dictionary->keys.at + offset, key, size);
    *slot = dictionary_count(dictionary);
    return *slot - 1;
}

void dictionary_free(struct dictionary *dictionary)
{
    ARRAY_FREE(&dictionary->keys);
    ARRAY_FREE(&dictionary->entries);
    ARRAY_FREE(&dictionary->slots);
}
