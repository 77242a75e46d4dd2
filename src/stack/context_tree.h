/* The process's calling-context tree. A stack becomes the id of its innermost frame in the journal,
 * or 0 if no frame of it is the program's; in the merge, defined_stack (merge/definitions.h) turns
 * that into the value of a `stack` column.
 *
 * Any thread, but not a signal handler; errno is kept. A stack that has been seen before is found
 * without a lock or a write. */
#ifndef RANKTRACE_STACK_CONTEXT_TREE_H
#define RANKTRACE_STACK_CONTEXT_TREE_H

#include "stack/python.h"
#include "stack/unwind.h"

/* For a sample: in the handler, unwind_signal and python_frames_in_handler; afterwards, on any
 * thread, context_tree_add.
 *
 * Each list is innermost first, and may be empty. */
struct taken_stack {
    const code_address *native;
    const struct python_frame *python, *borrowed;
    size_t native_count, python_count, borrowed_count;
    bool python_cut; /* there was no room for the outer Python frames */
    bool of_call;    /* it ends in a recorded call, and not wherever a signal found the thread */
};

/* Puts the Python frames in the place of the evaluation function's, and leaves out the frames of
 * ranktrace, MPI and CUDA. */
uint32_t context_tree_add(const struct taken_stack *stack);

/* The native frames from this one outwards. Slow. */
size_t context_tree_path(uint32_t frame, code_address *frames, size_t most);

/* A call site has no callers. */
uint32_t context_tree_add_site(code_address code);
uint32_t context_tree_add_python_site(const struct python_frame *frame);

#endif
