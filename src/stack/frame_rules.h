/* How to get from a frame to its caller, read from the .eh_frame that exceptions use. Only the
 * stack pointer, the frame pointer and the return address are followed, which is all that compilers
 * need. Any thread, and async-signal-safe. */
#ifndef RANKTRACE_STACK_FRAME_RULES_H
#define RANKTRACE_STACK_FRAME_RULES_H

#include "stack/images.h"

/* DWARF's numbers. */
#if defined(__x86_64__)
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_RA = 16 };
#else
enum { REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_RA = 30 };
#endif

enum frame_kind {
    FRAME_UNKNOWN,
    FRAME_PLAIN,     /* the caller's stack pointer is `base` plus `offset` */
    FRAME_REALIGNED, /* it is stored at that address */
    FRAME_SIGNAL,
    FRAME_OUTERMOST
};

enum { SAVED_NOWHERE = 0, SAVED_AT_FP = 1 };

struct frame_rule {
    int32_t offset;
    /* From the caller's stack pointer, in words; or one of the SAVED_ values. */
    int32_t fp_at : 12, ra_at : 12;
    uint32_t base : 5, kind : 3;
};

/* The address must be in use on the calling thread's stack, so that the image stays loaded. */
struct frame_rule frame_rule_at(const struct image *image, uintptr_t address);

/* Where the function begins. The address must have a rule. */
uintptr_t frame_function_at(const struct image *image, uintptr_t address);

#endif
