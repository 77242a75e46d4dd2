/* Numbers distinct byte strings 0, 1, 2... in order of arrival. All zeros is an empty dictionary.
 * Whatever belongs to a key lives in the caller's array under the same number. No lock. */
#ifndef RANKTRACE_CORE_DICTIONARY_H
#define RANKTRACE_CORE_DICTIONARY_H

#include "core/array.h"
#include "core/hash.h"

struct dictionary_entry {
    size_t offset;
    uint32_t size, hash;
};

struct dictionary {
    struct bytes keys;
    struct ARRAY_OF(struct dictionary_entry) entries;
    struct ids slots; /* open addressing; an entry's number + 1, or 0 */
};

/* The slot that holds the key, or the empty one where it belongs. */
static inline __attribute__((always_inline)) int32_t *
dictionary_slot(const struct dictionary *dictionary, const void *key, size_t size, uint32_t hash)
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

/* The key's number, or -1. Inlined, a key of a fixed size takes a few instructions. */
static inline __attribute__((always_inline)) int32_t
dictionary_find(const struct dictionary *dictionary, const void *key, size_t size)
{
    if (dictionary->slots.count == 0)
        return -1;
    return *dictionary_slot(dictionary, key, size, (uint32_t)hash_bytes(key, size)) - 1;
}

/* The key's number, or -1 when memory runs out. `key` may not point into the dictionary. */
int32_t dictionary_add(struct dictionary *dictionary, const void *key, size_t size);

static inline int32_t dictionary_count(const struct dictionary *dictionary)
{
    return (int32_t)dictionary->entries.count;
}

/* Aligned to 8 bytes, followed by a NUL, and valid until the next addition. */
static inline const void *dictionary_key(const struct dictionary *dictionary, int32_t id)
{
    return dictionary->keys.at + dictionary->entries.at[id].offset;
}

static inline size_t dictionary_key_size(const struct dictionary *dictionary, int32_t id)
{
    return dictionary->entries.at[id].size;
}

void dictionary_free(struct dictionary *dictionary);

#endif
