/* Reads this process's memory where it may not be mapped, by asking the kernel. Any thread, and
 * async-signal-safe. */
#ifndef RANKTRACE_STACK_OWN_MEMORY_H
#define RANKTRACE_STACK_OWN_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the eight bytes can be read. Keeps errno. */
bool memory_is_readable(uintptr_t address);

bool memory_copy(void *into, uintptr_t address, size_t size);

#endif
