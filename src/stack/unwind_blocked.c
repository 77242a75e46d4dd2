#include "stack/unwind_blocked.h"

#include "stack/frame_rules.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { KEPT_PAGES = 8, SEARCHED_BYTES = 16 << 10 };

static struct copied_page {
    uintptr_t address; /* 0 if there is none */
    uint64_t words[UNWIND_PAGE / sizeof(uint64_t)];
} copies[KEPT_PAGES];

static bool copy(void *into, uintptr_t address, size_t size)
{
    return process_vm_readv(getpid(), &(struct iovec){into, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

static const uint64_t *page_at(uintptr_t address)
{
    struct copied_page *page = &copies[address / UNWIND_PAGE % KEPT_PAGES];
    if (page->address != address)
        page->address = copy(page->words, address, UNWIND_PAGE) ? address : 0;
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
    return copy(&held, slot, sizeof held) && held == function;
}

/* Whether the instruction before a return address calls the function: directly, through the global
 * offset table, or through a stub that jumps there. */
static bool is_call_of(uintptr_t returns_to, uintptr_t function)
{
    uint8_t call[6];
    if (!image_at(returns_to, true) || !copy(call, returns_to - sizeof call, sizeof call))
        return false;
    uintptr_t target = target_of(returns_to, call + 2);
    if (call[1] != 0xe8)
        return call[0] == 0xff && call[1] == 0x15 && slot_holds(target, function);
    uint8_t stub[11];
    if (target == function || !copy(stub, target, sizeof stub))
        return target == function;
    size_t at = memcmp(stub, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    at += stub[at] == 0xf2;                                       /* bnd */
    if (stub[at] == 0xe9)
        return target_of(target + at + 5, stub + at + 1) == function;
    return stub[at] == 0xff && stub[at + 1] == 0x25 &&
           slot_holds(target_of(target + at + 6, stub + at + 2), function);
}
#else
/* GCC counts from the stack pointer there, unless a frame has no fixed size. */
static bool is_call_of(uintptr_t returns_to, uintptr_t function)
{
    (void)returns_to, (void)function;
    return false;
}
#endif

/* The frame pointer of a function lies next to its return address. Stacks are strewn with old
 * return addresses, so only one that follows a call of this very function counts. */
static uintptr_t find_frame_pointer(uintptr_t sp, uintptr_t function)
{
    for (uintptr_t at = sp + 8; at < sp + SEARCHED_BYTES; at += 8) {
        const uint64_t *page = page_at(at - at % UNWIND_PAGE);
        if (!page)
            break;
        if (is_call_of(page[at % UNWIND_PAGE / 8], function))
            return at - 8;
    }
    return 0;
}

size_t unwind_blocked(uintptr_t pc, uintptr_t sp, code_address *frames, size_t capacity)
{
    for (int i = 0; i < KEPT_PAGES; i++)
        copies[i].address = 0;
    size_t count = unwind_copied(pc, sp, 0, page_at, frames, capacity);
    if (!sp || count < 2 || count == capacity || frames[count - 1] != UNWIND_CUT)
        return count;
    const struct image *image = image_of(frames[count - 2]);
    uintptr_t stuck = code_place(frames[count - 2]);
    struct frame_rule rule = frame_rule_at(image, stuck);
    if (rule.base != REGISTER_FP)
        return count;
    uintptr_t fp = find_frame_pointer(sp, frame_function_at(image, stuck));
    return fp ? unwind_copied(pc, sp, fp, page_at, frames, capacity) : count;
}
