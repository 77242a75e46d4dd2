/* Runs the DWARF line programs of a cubin for line_table.c. Versions 2 to 4, with NVIDIA's opcode
 * for inlined calls. */
#ifndef RANKTRACE_MERGE_LINE_PROGRAM_H
#define RANKTRACE_MERGE_LINE_PROGRAM_H

#include "merge/line_table.h"

/* Every function of a cubin begins at address 0, so only a relocation says which one is meant. */
struct line_anchor {
    uint64_t place; /* of the address in .debug_line */
    uint32_t section;
    uint64_t offset;
    bool adds_stored; /* the address at `place` is to be added */
};

/* Adds files and spans. The anchors are sorted by place. */
void line_programs_run(struct line_table *table, const uint8_t *debug_line, size_t size,
                       const struct line_anchor *anchors, size_t anchor_count);

/* Orders anchors by place. */
int line_anchor_compare(const void *a, const void *b);

#endif
