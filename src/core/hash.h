/* A quick 64-bit hash, for tables and for telling things apart. It is no defence against an
 * adversary. Spools and traces store its values, so it must not change. */
#ifndef RANKTRACE_CORE_HASH_H
#define RANKTRACE_CORE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    return state ^ (state >> 32);
}

static inline __attribute__((always_inline)) uint64_t hash_bytes(const void *data, size_t size)
{
    const uint8_t *at = data;
    uint64_t state = size;
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        state = hash_mix(state, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | at[size - 1];
    return hash_mix(hash_mix(state, word), 0);
}

#endif
