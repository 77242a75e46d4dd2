/* The CPython that is loaded in this process, for the other python_ modules. Any thread. Its
 * library stays loaded once it has been found. */
#ifndef RANKTRACE_STACK_PYTHON_INTERPRETER_H
#define RANKTRACE_STACK_PYTHON_INTERPRETER_H

#include "stack/python_evaluation.h"
#include "stack/python_layout.h"

struct python_interpreter {
    struct python_layout layout;
    uintptr_t code_type;
    struct function_parts evaluation;
    /* Each of these only reads a variable, and needs no GIL. */
    void *(*this_thread)(void);
    void *(*main_interpreter)(void);
    void *(*first_thread)(void *interpreter);
    int (*is_finalizing)(void);
};

/* NULL until python_find has found one that can be read. Async-signal-safe. */
const struct python_interpreter *python_interpreter(void);

/* The head of the main interpreter's list of thread states, or 0. Async-signal-safe. */
uintptr_t python_first_thread(const struct python_interpreter *python);

#endif
