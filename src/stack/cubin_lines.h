/* The source lines of a cubin's instructions, from the DWARF line table that -lineinfo and -G add.
 * `symbolizer cubin` reads it with libdw, so a merge needs nothing of CUDA's, and a damaged cubin
 * costs only its own lines.
 *
 * The helper is sent the cubin's size in 8 bytes, the cubin, and words as in symbols.h: for each
 * instruction its function, symbol and offset. It replies with SYMBOLS_GREETING, and for each with
 * the members of struct cubin_answer. Numbers are decimal. */
#ifndef RANKTRACE_STACK_CUBIN_LINES_H
#define RANKTRACE_STACK_CUBIN_LINES_H

#include "stack/symbols.h"

/* The file is as the compiler saw it. Any number is 0 if it is not known. */
struct cubin_line {
    const char *path;
    int64_t modified, size; /* seconds since 1970; bytes */
    int32_t line;
};

/* Points into the reply. */
struct cubin_answer {
    bool function_has_lines;      /* the compiler gives a few instructions none even then */
    struct cubin_line own, outer; /* `outer` is the outermost call of inlined code, else `own` */
};

/* `function` is mangled. `symbol`, its index, decides between functions of one name. */
void cubin_lines_ask(struct symbols *symbols, const char *function, size_t function_size,
                     int64_t symbol, int64_t offset);

/* False if the helper did not answer: every answer is then empty. */
bool cubin_lines_resolve(struct symbols *symbols, const struct bytes *cubin);

struct cubin_answer cubin_lines_next(struct symbols *symbols);

#endif
