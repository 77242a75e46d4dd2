#include "stack/frame_index.h"

#include <string.h>

/* The section begins with these bytes. The address of .eh_frame, the count and the table follow. */
enum { VERSION, ADDRESS_ENCODING, COUNT_ENCODING, TABLE_ENCODING, HEAD_SIZE };

/* DWARF's DW_EH_PE_datarel | DW_EH_PE_sdata4. */
enum { FOUR_BYTES_FROM_SECTION = 0x3b };

/* 0 for a number of varying size, which no linker writes here. */
static size_t size_of(uint8_t encoding)
{
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    return sizes[encoding & 7];
}

struct frame_index frame_index_of(const uint8_t *section)
{
    struct frame_index index = {section, NULL, 0};
    if (!section || section[VERSION] != 1 || section[TABLE_ENCODING] != FOUR_BYTES_FROM_SECTION ||
        !size_of(section[ADDRESS_ENCODING]))
        return index;
    const uint8_t *count = section + HEAD_SIZE + size_of(section[ADDRESS_ENCODING]);
    memcpy(&index.count, count, size_of(section[COUNT_ENCODING]));
    index.entries = (const void *)(count + size_of(section[COUNT_ENCODING]));
    return index;
}

ptrdiff_t frame_index_find(const struct frame_index *index, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (frame_index_start(index, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return (ptrdiff_t)low - 1;
}
