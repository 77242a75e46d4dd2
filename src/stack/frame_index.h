/* The sorted table of a module's functions, which the linker writes into .eh_frame_hdr. Each part
 * of a split function has its own entry. Pure and async-signal-safe. */
#ifndef RANKTRACE_STACK_FRAME_INDEX_H
#define RANKTRACE_STACK_FRAME_INDEX_H

#include <stddef.h>
#include <stdint.h>

struct frame_index {
    const uint8_t *section;
    const struct __attribute__((packed)) frame_index_entry {
        int32_t start, description; /* from the start of the section */
    } * entries;
    size_t count;
};

/* Empty if the section is NULL, or has no such table. */
struct frame_index frame_index_of(const uint8_t *section);

/* The last entry that starts at or before the address, or -1. */
ptrdiff_t frame_index_find(const struct frame_index *index, uintptr_t address);

static inline uintptr_t frame_index_start(const struct frame_index *index, size_t entry)
{
    return (uintptr_t)(index->section + index->entries[entry].start);
}

/* The function's entry in .eh_frame. */
static inline const uint8_t *frame_index_description(const struct frame_index *index, size_t entry)
{
    return index->section + index->entries[entry].description;
}

#endif
