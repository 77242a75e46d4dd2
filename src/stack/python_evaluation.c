#include "stack/python_evaluation.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

/* The .eh_frame_hdr section as linkers write it. Each part of a function has its own entry. */
struct unwind_index {
    uint8_t version, frames_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, description; /* from the start of the section */
    } entries[];
};

struct search {
    uintptr_t entry;
    const struct unwind_index *index;
};

static int find_index(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    const struct unwind_index *index = NULL;
    bool contains = false;
    for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
        uintptr_t start = info->dlpi_addr + p->p_vaddr;
        contains |= p->p_type == PT_LOAD && search->entry - start < p->p_memsz;
        if (p->p_type == PT_GNU_EH_FRAME)
            index = (const struct unwind_index *)start;
    }
    if (contains && index && index->version == 1 && (index->frames_encoding & 7) == 3 &&
        index->count_encoding == 0x03 && index->entry_encoding == 0x3b)
        search->index = index;
    return contains;
}

static uintptr_t start_of(const struct unwind_index *index, size_t entry)
{
    return (uintptr_t)index + (uintptr_t)(intptr_t)index->entries[entry].start;
}

/* The entry that covers the address, or -1. The last one, whose end is not known, never does. */
static ptrdiff_t entry_at(const struct unwind_index *index, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (start_of(index, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < index->count ? (ptrdiff_t)low - 1 : -1;
}

static void add_part(struct function_parts *parts, const struct unwind_index *index, size_t entry)
{
    uintptr_t start = start_of(index, entry);
    if (parts->count < MOST_FUNCTION_PARTS && !function_parts_contain(parts, start))
        parts->at[parts->count++] =
            (struct function_part){start, start_of(index, entry + 1) - start};
}

/* A function with a frame branches on a condition only to its own parts. Bytes that merely look
 * like such a branch seldom point into the module, and not several times to one place. */
static void add_branch_targets(struct function_parts *parts, const struct unwind_index *index)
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
    struct search search = {.entry = entry};
    dl_iterate_phdr(find_index, &search);
    ptrdiff_t first = search.index ? entry_at(search.index, entry) : -1;
    if (first >= 0) {
        add_part(&parts, search.index, (size_t)first);
        add_branch_targets(&parts, search.index);
    }
    return parts;
}
