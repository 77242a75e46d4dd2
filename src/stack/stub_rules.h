/* The frame rules of code that has none in .eh_frame, but is known by its instructions. On AArch64
 * that is the linker's stubs, and the kernel's return from a signal handler. Async-signal-safe. */
#ifndef RANKTRACE_STACK_STUB_RULES_H
#define RANKTRACE_STACK_STUB_RULES_H

#include "stack/frame_rules.h"

/* FRAME_UNKNOWN for any other address, mapped or not. */
struct frame_rule stub_rule_at(uintptr_t address);

#endif
