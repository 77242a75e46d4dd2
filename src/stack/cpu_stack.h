/* The stack of a CPU sample, and the three ways to take one. */
#ifndef RANKTRACE_STACK_CPU_STACK_H
#define RANKTRACE_STACK_CPU_STACK_H

#include "stack/context_tree.h"
#include "stack/cpu_task.h"

enum { CPU_PYTHON_DEPTH = 256 };

struct cpu_stack {
    size_t native_count, python_count;
    code_address native[UNWIND_MAX_DEPTH];
    struct python_frame python[CPU_PYTHON_DEPTH + 1]; /* the last shows that there are more */
};

/* Of the thread that a signal has interrupted. Async-signal-safe. */
void cpu_stack_in_handler(struct cpu_stack *stack, const void *context);

/* The rest is for threads of ours, and takes the loader's lock. */

/* Of a thread that is blocked. If it runs on meanwhile, the stack is wrong, but no harm is done. */
void cpu_stack_of_wait(struct cpu_stack *stack, int32_t tid, const struct task_wait *wait);

/* Of a thread of which only the program counter is known. */
void cpu_stack_of_leaf(struct cpu_stack *stack, uintptr_t pc);

/* The Python frames alone, of a thread that may be running. */
void cpu_stack_of_python(struct cpu_stack *stack, int32_t tid);

/* Its frame in the calling-context tree. */
uint32_t cpu_stack_frame(const struct cpu_stack *stack);

#endif
