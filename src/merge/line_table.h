/* The source lines of a cubin's instructions, from the DWARF line table that -lineinfo and -G add.
 * It needs nothing of CUDA's, and trusts nothing that it reads: what is damaged has no line. Pure.
 */
#ifndef RANKTRACE_MERGE_LINE_TABLE_H
#define RANKTRACE_MERGE_LINE_TABLE_H

#include "core/dictionary.h"

/* As the compiler saw it. A time or size of 0 is unknown. */
struct source_file {
    int64_t modified, size; /* seconds since 1970; bytes */
    char path[];
};

struct source_line {
    int32_t file, line; /* a key of the table's `files`; line 0 is none */
};

struct line_span {
    uint32_t section;
    uint64_t begin, end;
    struct source_line own, outer; /* `outer` is the outermost call of inlined code, else `own` */
};

struct cubin_symbol {
    uint32_t section;
    int32_t name; /* a key of the table's `names` for a function, else -1 */
    uint64_t offset;
};

struct line_table {
    struct dictionary files;                 /* of struct source_file */
    struct ARRAY_OF(struct line_span) spans; /* by section and begin */
    struct ARRAY_OF(struct cubin_symbol) symbols;
    struct dictionary names;
    struct ids symbol_named; /* -1 where functions share a name */
};

/* Keeps nothing of `cubin`. Running out of memory is a failure (core/failure.h). */
void line_table_read(struct line_table *table, const uint8_t *cubin, size_t size);
void line_table_free(struct line_table *table);

/* `name` is mangled. `symbol`, its index, only decides between functions of one name. NULL if the
 * instruction has no line. */
const struct line_span *line_table_find(const struct line_table *table, const char *name,
                                        size_t name_size, uint64_t symbol, uint64_t offset);

/* Whether any instruction in the function's section has a line. */
bool line_table_covers(const struct line_table *table, const char *name, size_t name_size,
                       uint64_t symbol);

#endif
