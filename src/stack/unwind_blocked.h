/* Takes the native stack of another thread from the two registers that the kernel shows of it. The
 * thread may wake or end at any moment, so the kernel copies all that is read of its stack. One
 * thread at a time, which must keep libraries from being unloaded. */
#ifndef RANKTRACE_STACK_UNWIND_BLOCKED_H
#define RANKTRACE_STACK_UNWIND_BLOCKED_H

#include "stack/unwind.h"

/* The stack is as in stack/unwind.h. With `sp` 0 it is cut after the first frame. */
size_t unwind_blocked(uintptr_t pc, uintptr_t sp, code_address *frames, size_t capacity);

#endif
