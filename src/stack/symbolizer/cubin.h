/* `symbolizer cubin`. stack/cubin_lines.h describes its input and output. */
#ifndef RANKTRACE_STACK_SYMBOLIZER_CUBIN_H
#define RANKTRACE_STACK_SYMBOLIZER_CUBIN_H

#include "stack/symbols.h"

/* Prints the reply to all of the helper's input, which it changes. Nothing without libdw. */
void cubin_answer_all(struct symbols *input);

#endif
