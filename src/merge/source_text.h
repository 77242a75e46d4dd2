/* Reads lines of the source files that a cubin names. The names come from the traced program, so
 * only regular files of a bounded size are read. One thread. */
#ifndef RANKTRACE_MERGE_SOURCE_TEXT_H
#define RANKTRACE_MERGE_SOURCE_TEXT_H

#include "stack/cubin_lines.h"

enum { SOURCE_MAX_FILE = 16 << 20, SOURCE_MAX_LINE = 200 };

struct source_text {
    struct bytes bytes;
    struct ids starts; /* of each line, and then the end */
    bool changed;      /* it is there, but is not what was compiled */
};

/* It has no lines unless the file is at hand and, as far as can be told, what was compiled.
 * `ran_until` is in seconds since 1970. */
void source_text_read(struct source_text *text, const struct cubin_line *file, int64_t ran_until);
void source_text_free(struct source_text *text);

/* Without the space around it, and cut to SOURCE_MAX_LINE. Not ended by a NUL. */
const char *source_text_line(const struct source_text *text, int32_t line, size_t *size);

#endif
