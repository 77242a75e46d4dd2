/* Takes native stacks. Any thread; errno is kept.
 *
 * A stack is an array of code addresses, innermost first, each within the instruction that was
 * running or calling. If the outermost frames are missing, because there was no room for them or no
 * way to find them, the last entry is UNWIND_CUT. `capacity` is at least 2.
 *
 * libunwind does the work wherever it is safe. Elsewhere the frames are followed by the rules of
 * stack/frame_rules.h:
 * - in a signal handler, since libunwind asks dl_iterate_phdr about each new address, and so waits
 *   for a lock that the interrupted thread may hold within dlopen or an exception;
 * - once a library that libunwind has been through is unloaded, since unw_backtrace would apply
 *   its frame sizes to the next library at that address, and nothing flushes that cache;
 * - where libunwind is not installed. */
#ifndef RANKTRACE_STACK_UNWIND_H
#define RANKTRACE_STACK_UNWIND_H

#include "stack/images.h"

#define UNWIND_CUT ((code_address)0)

enum { UNWIND_MAX_DEPTH = 512, UNWIND_PAGE = 4096 };

/* Before the rest; again does no harm. call_sites_start calls it. */
void unwind_start(void);

/* The stack that a signal interrupted; `context` is the handler's third argument. It is
 * async-signal-safe, takes no lock, and needs under 1 KiB of stack. The addresses may be interned
 * (stack/context_tree.h) at any later time, also after their library has been unloaded. */
size_t unwind_signal(const void *context, code_address *frames, size_t capacity);

/* One that is not known is 0. */
struct registers {
    uintptr_t pc, sp, fp;
};

/* Another thread's stack, for stack/unwind_blocked.h. The registers are left at the last frame. The
 * copier gives the UNWIND_PAGE bytes at an address, or NULL. */
typedef const uint64_t *page_copier(uintptr_t address);
size_t unwind_copied(struct registers *registers, page_copier *copier, code_address *frames,
                     size_t capacity);

/* From now on unwind_here uses libunwind, if that is installed. */
void unwind_load_library(void);

/* The calling thread's own stack. */
size_t unwind_here(code_address *frames, size_t capacity);

#endif
