/* Follows the chain of frames of one thread state. As safe as the reader that it is given. */
#ifndef RANKTRACE_STACK_PYTHON_WALK_H
#define RANKTRACE_STACK_PYTHON_WALK_H

#include "stack/python.h"
#include "stack/python_interpreter.h"
#include "stack/python_memory.h"

/* The innermost frame, or 0. This is the only step that reads the thread state itself. */
uintptr_t python_top_of(const struct python_layout *layout, struct python_reader *reader,
                        uintptr_t thread);

/* Innermost first. If the reader has failed afterwards, the chain was broken. */
size_t python_walk(const struct python_interpreter *python, struct python_reader *reader,
                   uintptr_t top, struct python_frame *frames, size_t most);

#endif
