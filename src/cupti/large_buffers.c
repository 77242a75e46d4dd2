#include "cupti/large_buffers.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALL_BYTES = LARGE_BUFFERS * LARGE_BUFFER_SIZE };

static struct {
    atomic_bool tried;
    _Atomic(uint8_t *) memory;
    atomic_uint free; /* a bit for each */
} large;

void large_buffers_prepare(void)
{
    if (atomic_exchange(&large.tried, true))
        return;
    uint8_t *memory = aligned_alloc(LARGE_BUFFER_SIZE, ALL_BYTES);
    if (!memory)
        return;
    madvise(memory, ALL_BYTES, MADV_HUGEPAGE);
    large.memory = memset(memory, 0, ALL_BYTES);
    large.free = (1U << LARGE_BUFFERS) - 1;
}

uint8_t *large_buffer_take(void)
{
    unsigned free = large.free;
    while (free && !atomic_compare_exchange_weak(&large.free, &free, free & (free - 1)))
        continue;
    return free ? large.memory + (size_t)__builtin_ctz(free) * LARGE_BUFFER_SIZE : NULL;
}

bool large_buffer_is(const uint8_t *buffer)
{
    const uint8_t *memory = large.memory;
    return memory && (uintptr_t)buffer - (uintptr_t)memory < ALL_BYTES;
}

void large_buffer_return(const uint8_t *buffer)
{
    large.free |= 1U << (buffer - large.memory) / LARGE_BUFFER_SIZE;
}
