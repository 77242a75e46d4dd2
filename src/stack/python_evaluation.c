#include "stack/python_evaluation.h"

#include "stack/frame_index.h"
#include "stack/images.h"

#include <stdlib.h>
#include <string.h>

/* The entry that covers the address, or -1. The last one, whose end is not known, never does. */
static ptrdiff_t entry_at(const struct frame_index *index, uintptr_t address)
{
    ptrdiff_t entry = frame_index_find(index, address);
    return (size_t)(entry + 1) < index->count ? entry : -1;
}

static void add_part(struct function_parts *parts, const struct frame_index *index, size_t entry)
{
    uintptr_t start = frame_index_start(index, entry);
    if (parts->count < MOST_FUNCTION_PARTS && !function_parts_contain(parts, start))
        parts->at[parts->count++] =
            (struct function_part){start, frame_index_start(index, entry + 1) - start};
}

/* A function with a frame branches on a condition only to its own parts. Bytes that merely look
 * like such a branch seldom point into the module, and not several times to one place. */
static void add_branch_targets(struct function_parts *parts, const struct frame_index *index)
{
#ifdef __x86_64__
    enum { BRANCH_SIZE = 6, ENOUGH_BRANCHES = 4 };
    uint8_t *branches = calloc(index->count, 1);
    const uint8_t *code = (const uint8_t *)parts->at[0].start;
    for (size_t i = 0; branches && i + BRANCH_SIZE <= parts->at[0].size; i++) {
        if (code[i] != 0x0f || (code[i + 1] & 0xf0) != 0x80)
            continue;
        int32_t distance;
        memcpy(&distance, code + i + 2, sizeof distance);
        ptrdiff_t target =
            entry_at(index, (uintptr_t)(code + i + BRANCH_SIZE) + (uintptr_t)(intptr_t)distance);
        if (target >= 0 && ++branches[target] == ENOUGH_BRANCHES)
            add_part(parts, index, (size_t)target);
    }
    free(branches);
#else
    (void)parts;
    (void)index;
#endif
}

struct function_parts function_parts_of(uintptr_t entry)
{
    struct function_parts parts = {0};
    const struct image *image = image_at(entry, false);
    struct frame_index index = frame_index_of(image ? image->frame_index : NULL);
    ptrdiff_t first = entry_at(&index, entry);
    if (first >= 0) {
        add_part(&parts, &index, (size_t)first);
        add_branch_targets(&parts, &index);
    }
    return parts;
}
