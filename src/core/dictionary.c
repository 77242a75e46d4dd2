#include "core/dictionary.h"

#include "core/failure.h"
#include "core/hash.h"

/* The slot that holds the key, or the empty one where it belongs. */
static int32_t *find_slot(const struct dictionary *dictionary, const void *key, size_t size,
                          uint32_t hash)
{
    size_t mask = dictionary->slots.count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        int32_t *slot = &dictionary->slots.at[i];
        if (*slot == 0)
            return slot;
        const struct dictionary_entry *entry = &dictionary->entries.at[*slot - 1];
        if (entry->hash == hash && entry->size == size &&
            (size == 0 || memcmp(dictionary->keys.at + entry->offset, key, size) == 0))
            return slot;
    }
}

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
    int32_t *slot = find_slot(dictionary, key, size, hash);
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

int32_t dictionary_find(const struct dictionary *dictionary, const void *key, size_t size)
{
    if (dictionary->slots.count == 0)
        return -1;
    return *find_slot(dictionary, key, size, (uint32_t)hash_bytes(key, size)) - 1;
}

void dictionary_free(struct dictionary *dictionary)
{
    ARRAY_FREE(&dictionary->keys);
    ARRAY_FREE(&dictionary->entries);
    ARRAY_FREE(&dictionary->slots);
}
