#include "core/array.h"

#include "core/failure.h"

#include <string.h>

bool array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = *capacity * 2 > wanted ? *capacity * 2 : wanted;
    if (grown < 8)
        grown = 8;
    uint8_t *old;
    memcpy(&old, items, sizeof old);
    /* calloc leaves fresh pages untouched, so room that is never used costs nothing. */
    uint8_t *at = old ? reallocarray(old, grown, item_size) : calloc(grown, item_size);
    if (!at)
        return fail("out of memory");
    if (old)
        memset(at + *capacity * item_size, 0, (grown - *capacity) * item_size);
    memcpy(items, &at, sizeof at);
    *capacity = grown;
    return true;
}

bool bytes_append(struct bytes *bytes, const void *data, size_t size)
{
    if (size == 0)
        return true;
    if (!ARRAY_RESERVE(bytes, bytes->count + size))
        return false;
    memcpy(bytes->at + bytes->count, data, size);
    bytes->count += size;
    return true;
}

bool bytes_terminate(struct bytes *bytes)
{
    if (!ARRAY_PUSH(bytes, 0))
        return false;
    bytes->count--;
    return true;
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        failure_set("out of memory");
    return memory;
}
