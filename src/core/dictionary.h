/* Numbers distinct byte strings 0, 1, 2... in order of arrival. All zeros is an empty dictionary.
 * Whatever belongs to a key lives in the caller's array under the same number. No lock. */
#ifndef RANKTRACE_CORE_DICTIONARY_H
#define RANKTRACE_CORE_DICTIONARY_H

#include "core/array.h"

struct dictionary_entry {
    size_t offset;
    uint32_t size, hash;
};

struct dictionary {
    struct bytes keys;
    struct ARRAY_OF(struct dictionary_entry) entries;
    struct ids slots; /* open addressing; an entry's number + 1, or 0 */
};

/* The key's number, or -1 when memory runs out. `key` may not point into the dictionary. */
int32_t dictionary_add(struct dictionary *dictionary, const void *key, size_t size);

/* The key's number, or -1. */
int32_t dictionary_find(const struct dictionary *dictionary, const void *key, size_t size);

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
