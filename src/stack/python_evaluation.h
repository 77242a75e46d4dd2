/* The addresses that belong to the interpreter's evaluation function. An optimising build moves
 * its rarely run code elsewhere, and a stripped one has no symbol for that. Any thread. */
#ifndef RANKTRACE_STACK_PYTHON_EVALUATION_H
#define RANKTRACE_STACK_PYTHON_EVALUATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_FUNCTION_PARTS = 4 };

struct function_parts {
    size_t count;
    struct function_part {
        uintptr_t start, size;
    } at[MOST_FUNCTION_PARTS];
};

/* None if the module has no table for unwinding. It may take the loader's lock. */
struct function_parts function_parts_of(uintptr_t entry);

static inline bool function_parts_contain(const struct function_parts *parts, uintptr_t address)
{
    for (size_t i = 0; i < parts->count; i++)
        if (address - parts->at[i].start < parts->at[i].size)
            return true;
    return false;
}

#endif
