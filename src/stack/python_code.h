/* Our own copy of each distinct code object that has been seen in a frame: its names and lines. The
 * interpreter frees code and uses the addresses again, so a copy is found by what the code holds.
 * Any thread, without a lock; async-signal-safe unless the reader copies. Copies are never freed.
 */
#ifndef RANKTRACE_STACK_PYTHON_CODE_H
#define RANKTRACE_STACK_PYTHON_CODE_H

#include "stack/python_interpreter.h"
#include "stack/python_memory.h"

struct python_code {
    uint32_t id; /* for python_frame */
    int32_t first_line;
    uint32_t units;
    bool hidden; /* the interpreter's own glue, which no traceback shows */
    const int32_t *lines;
};

/* NULL, with the reader failed, if there is no code object at the address. */
const struct python_code *python_code_at(const struct python_interpreter *python,
                                         struct python_reader *reader, uintptr_t address);

/* A frame that has not begun to run is at unit -1. */
static inline int32_t python_code_line(const struct python_code *code, ptrdiff_t unit)
{
    if (unit < 0 || !code->units)
        return unit < 0 ? code->first_line : 0;
    return code->lines[(size_t)unit < code->units ? (size_t)unit : code->units - 1];
}

/* Whether some code has been given the name "<unknown>" for lack of room. */
bool python_codes_overflowed(void);

#endif
