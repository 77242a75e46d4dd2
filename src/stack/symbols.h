/* Names addresses, by asking the helper program `symbolizer`, so that libdw and whatever it makes
 * of a strange file stay out of the traced process.
 *
 * Both directions are NUL-terminated words. A question is a module's path, its build id and an
 * offset in hexadecimal. The reply is SYMBOLS_GREETING, then for each question the number of frames
 * and, outermost first, each frame's function, file and line. */
#ifndef RANKTRACE_STACK_SYMBOLS_H
#define RANKTRACE_STACK_SYMBOLS_H

#include "core/array.h"

#define SYMBOLS_GREETING "symbols"

enum { SYMBOLS_MAX_INLINED = 64 };

struct symbols {
    struct bytes words;
    size_t read;
};

/* Points into the reply. The function is "" where there is no symbol. */
struct source_frame {
    const char *function, *file;
    int line;
};

void symbols_ask(struct symbols *symbols, const char *module, const char *build_id, int64_t offset);

/* False if the helper did not answer: every answer is then one empty frame. */
bool symbols_resolve(struct symbols *symbols);

/* The same, with the socket of a helper that has been started, or -1. Closes it. */
bool symbols_exchange(struct symbols *symbols, int helper);

/* The next answer: an address and the functions inlined there. At least one frame. */
int symbols_next(struct symbols *symbols, struct source_frame frames[static SYMBOLS_MAX_INLINED]);

/* The next word, or "" at the end. */
const char *symbols_word(struct symbols *symbols);

#endif
