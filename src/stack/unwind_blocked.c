#include "stack/unwind_blocked.h"

#include "stack/frame_rules.h"
#include "stack/own_memory.h"

#include <string.h>

enum { KEPT_PAGES = 8, SEARCHED_BYTES = 16 << 10, PROLOGUE_BYTES = 96, PUSHED_WORDS = 12 };

static struct copied_page {
    uintptr_t address; /* 0 if there is none */
    uint64_t words[UNWIND_PAGE / sizeof(uint64_t)];
} copies[KEPT_PAGES];

static const uint64_t *page_at(uintptr_t address)
{
    struct copied_page *page = &copies[address / UNWIND_PAGE % KEPT_PAGES];
    if (page->address != address)
        page->address = memory_copy(page->words, address, UNWIND_PAGE) ? address : 0;
    return page->address ? page->words : NULL;
}

#if defined(__x86_64__)
/* Where an instruction leads that ends at `end` with a distance. */
static uintptr_t target_of(uintptr_t end, const uint8_t *distance_bytes)
{
    int32_t distance;
    memcpy(&distance, distance_bytes, sizeof distance);
    return end + (uintptr_t)(intptr_t)distance;
}

static bool slot_holds(uintptr_t slot, uintptr_t function)
{
    uintptr_t held;
    return memory_copy(&held, slot, sizeof held) && held == function;
}

/* Whether the instruction before a return address calls the function: directly, through the global
 * offset table, or through a stub that jumps there. */
static bool is_call_of(uintptr_t returns_to, uintptr_t function)
{
    uint8_t call[6];
    if (!image_at(returns_to, true) || !memory_copy(call, returns_to - sizeof call, sizeof call))
        return false;
    uintptr_t target = target_of(returns_to, call + 2);
    if (call[1] != 0xe8)
        return call[0] == 0xff && call[1] == 0x15 && slot_holds(target, function);
    uint8_t stub[11];
    if (target == function || !memory_copy(stub, target, sizeof stub))
        return target == function;
    size_t at = memcmp(stub, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    at += stub[at] == 0xf2;                                       /* bnd */
    if (stub[at] == 0xe9)
        return target_of(target + at + 5, stub + at + 1) == function;
    return stub[at] == 0xff && stub[at + 1] == 0x25 &&
           slot_holds(target_of(target + at + 6, stub + at + 2), function);
}

/* Whether the instruction before an address is any call: direct, or indirect in any of its sizes.
 */
static bool follows_call(uintptr_t address)
{
    uint8_t code[7];
    if (!image_at(address, true) || !memory_copy(code, address - sizeof code, sizeof code))
        return false;
    for (size_t at = 0; at + 2 <= sizeof code; at++)
        if (code[at] == 0xff && (code[at + 1] >> 3 & 7) == 2)
            return true;
    return code[2] == 0xe8;
}

/* What the function's first `sub $n, %rsp` takes for its variables. */
static uintptr_t size_of_variables(uintptr_t function, uintptr_t pc)
{
    uint8_t code[PROLOGUE_BYTES];
    if (!memory_copy(code, function, sizeof code))
        return 0;
    for (size_t at = 0; at + 7 <= sizeof code && function + at < pc; at++) {
        if (memcmp(code + at, "\x48\x83\xec", 3) == 0)
            return code[at + 3];
        if (memcmp(code + at, "\x48\x81\xec", 3) == 0)
            return target_of(0, code + at + 3);
    }
    return 0;
}
#else
/* GCC counts from the stack pointer there, unless a frame has no fixed size. */
static bool is_call_of(uintptr_t returns_to, uintptr_t function)
{
    (void)returns_to, (void)function;
    return false;
}

static bool follows_call(uintptr_t address)
{
    (void)address;
    return false;
}

static uintptr_t size_of_variables(uintptr_t function, uintptr_t pc)
{
    (void)function, (void)pc;
    return 0;
}
#endif

/* 0 if it cannot be read. */
static uint64_t word_at(uintptr_t address)
{
    const uint64_t *page = page_at(address - address % UNWIND_PAGE);
    return page ? page[address % UNWIND_PAGE / 8] : 0;
}

static bool is_whole(const code_address *frames, size_t count)
{
    return frames[count - 1] != UNWIND_CUT;
}

/* The frame pointer of a function lies next to its return address. Stacks are strewn with old
 * return addresses, so anywhere in the frame only one that follows a call of this very function
 * counts. */
static uintptr_t find_frame_pointer(uintptr_t sp, uintptr_t function)
{
    for (uintptr_t at = sp + 8; at < sp + SEARCHED_BYTES && page_at(at - at % UNWIND_PAGE); at += 8)
        if (is_call_of(word_at(at), function))
            return at - 8;
    return 0;
}

size_t unwind_blocked(uintptr_t pc, uintptr_t sp, code_address *frames, size_t capacity)
{
    for (int i = 0; i < KEPT_PAGES; i++)
        copies[i].address = 0;
    struct registers known = {pc, sp, 0};
    struct registers stuck = known;
    size_t count = unwind_copied(&stuck, page_at, frames, capacity);
    if (!sp || count < 2 || count == capacity || is_whole(frames, count))
        return count;
    const struct image *image = image_of(frames[count - 2]);
    struct frame_rule rule = frame_rule_at(image, stuck.pc);
    if (rule.base != REGISTER_FP)
        return count;
    uintptr_t function = frame_function_at(image, stuck.pc);

    /* A function that was reached by a jump or through a pointer is named by no call. But above its
     * variables lie only the few registers that it has pushed, and no old return address. */
    uintptr_t pushed = stuck.sp + size_of_variables(function, stuck.pc);
    for (uintptr_t at = pushed + 8; at <= pushed + (uintptr_t)8 * PUSHED_WORDS; at += 8) {
        if (!follows_call(word_at(at)))
            continue;
        count = unwind_copied(&(struct registers){pc, sp, at - 8}, page_at, frames, capacity);
        if (is_whole(frames, count))
            return count;
    }
    known.fp = find_frame_pointer(stuck.sp, function);
    return unwind_copied(&known, page_at, frames, capacity);
}
