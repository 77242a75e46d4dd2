#include "stack/unwind.h"

#include "core/array.h"
#include "core/hash.h"
#include "stack/frame_rules.h"
#include "stack/own_memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <ucontext.h>

enum { PAGE = UNWIND_PAGE, READABLE_PAGES = 4096, MAX_WATCHED = 64, IMAGES_AT_HAND = 4 };

static struct {
    /* Pages of stacks that were found readable, each mixed with its thread's salt. */
    _Atomic uint64_t readable[READABLE_PAGES];
    _Atomic uint64_t threads;
    _Atomic(int (*)(void **, int)) backtrace;
    /* The libraries that libunwind has been through and that could be unloaded. */
    _Atomic(const struct image *) watched[MAX_WATCHED];
} unwinder;

static _Thread_local uint64_t salt;

struct walk {
    uintptr_t pc, sp, fp;
    const ucontext_t *interrupted; /* while the walk is at the frame that a signal stopped */
    uintptr_t page;                /* the last that was found readable */
    bool in_handler;
    page_copier *copier; /* for another thread's stack */
    uintptr_t to_copy;   /* the distance from `page` to its copy */
    /* None can be unloaded while it is on this stack. */
    const struct image *images[IMAGES_AT_HAND];
};

#if defined(__x86_64__)
static uintptr_t register_of(const ucontext_t *context, unsigned number)
{
    static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15};
    return number < COUNT_OF(places) ? (uintptr_t)context->uc_mcontext.gregs[places[number]] : 0;
}
#define PC_OF(context) ((uintptr_t)(context)->uc_mcontext.gregs[REG_RIP])
#define READ_REGISTERS "mov %%rbp, %2\n\tmov %%rsp, %1\n\tlea 0(%%rip), %0"
#define SIGNAL_CONTEXT_OFFSET 0
#define INSTRUCTION_ALIGNMENT 1
#else
static uintptr_t register_of(const ucontext_t *context, unsigned number)
{
    return number == REGISTER_SP ? context->uc_mcontext.sp : context->uc_mcontext.regs[number];
}
#define PC_OF(context) ((uintptr_t)(context)->uc_mcontext.pc)
#define READ_REGISTERS "mov %2, x29\n\tmov %1, sp\n\tadr %0, ."
#define SIGNAL_CONTEXT_OFFSET sizeof(siginfo_t)
#define INSTRUCTION_ALIGNMENT 4
#endif

static __attribute__((noinline)) bool page_is_readable(uintptr_t page)
{
    if (!salt)
        salt = hash_mix(0, ++unwinder.threads);
    uint64_t key = hash_mix(salt, page);
    _Atomic uint64_t *known = &unwinder.readable[key % READABLE_PAGES];
    if (atomic_load_explicit(known, memory_order_relaxed) == key)
        return true;
    if (!memory_is_readable(page * PAGE))
        return false;
    atomic_store_explicit(known, key, memory_order_relaxed);
    return true;
}

static bool enter_page(struct walk *walk, uintptr_t page)
{
    if (!walk->copier)
        return page_is_readable(page);
    const uint64_t *copy = walk->copier(page * PAGE);
    walk->page = 0; /* its copy may have made way */
    walk->to_copy = (uintptr_t)copy - page * PAGE;
    return copy;
}

/* Hand-written code may have wrong rules, so no address is trusted. */
static inline __attribute__((no_sanitize("address"))) bool
read_stack(struct walk *walk, uintptr_t address, uintptr_t *word)
{
    enum { RED_ZONE = 128 };
    if (address % sizeof *word || address + RED_ZONE < walk->sp || address < PAGE ||
        (address / PAGE != walk->page && !enter_page(walk, address / PAGE)))
        return false;
    walk->page = address / PAGE;
    *word = *(const uintptr_t *)(address + walk->to_copy);
    return true;
}

static inline const struct image *image_on_stack(struct walk *walk, uintptr_t address)
{
    for (int i = 0; i < IMAGES_AT_HAND; i++)
        if (image_holds(walk->images[i], address))
            return walk->images[i];
    memmove(walk->images + 1, walk->images, (IMAGES_AT_HAND - 1) * sizeof(void *));
    return walk->images[0] = image_at(address, walk->in_handler);
}

static void resume_at(struct walk *walk, const ucontext_t *context)
{
    walk->interrupted = context;
    walk->pc = PC_OF(context);
    walk->sp = register_of(context, REGISTER_SP);
    walk->fp = register_of(context, REGISTER_FP);
}

static bool step_over_signal(struct walk *walk)
{
    const ucontext_t *context = (const ucontext_t *)(walk->sp + SIGNAL_CONTEXT_OFFSET);
    uintptr_t word;
    if (!read_stack(walk, (uintptr_t)context, &word) ||
        !read_stack(walk, (uintptr_t)&context->uc_mcontext + 34 * sizeof word, &word))
        return false;
    resume_at(walk, context);
    return true;
}

/* Leaves `pc` at 0 if the frame says that it has no caller. */
static inline bool step(struct walk *walk, struct frame_rule rule)
{
    if (rule.kind != FRAME_PLAIN && rule.kind != FRAME_REALIGNED)
        return rule.kind == FRAME_SIGNAL && !walk->copier && step_over_signal(walk);
    uintptr_t base = rule.base == REGISTER_SP   ? walk->sp
                     : rule.base == REGISTER_FP ? walk->fp
                     : walk->interrupted        ? register_of(walk->interrupted, rule.base)
                                                : 0;
    uintptr_t sp = base + (uintptr_t)(intptr_t)rule.offset;
    if (!base || (rule.kind == FRAME_REALIGNED && !read_stack(walk, sp, &sp)) ||
        sp < walk->sp + !walk->interrupted)
        return false;
    uintptr_t returns_to = 0;
    if (rule.ra_at == SAVED_NOWHERE && walk->interrupted)
        returns_to = register_of(walk->interrupted, REGISTER_RA);
    else if (rule.ra_at >= 0 || !read_stack(walk, sp + (uintptr_t)rule.ra_at * 8, &returns_to))
        return false;
    uintptr_t fp_at = rule.fp_at < 0              ? sp + (uintptr_t)rule.fp_at * 8
                      : rule.fp_at == SAVED_AT_FP ? walk->fp
                                                  : 0;
    if (rule.fp_at != SAVED_NOWHERE && !read_stack(walk, fp_at, &walk->fp))
        walk->fp = 0;
    walk->sp = sp;
    walk->pc = returns_to ? code_place(returns_to) - 1 : 0; /* AArch64 signs the high bits */
    walk->interrupted = NULL;
    return true;
}

static size_t walk_stack(struct walk *walk, code_address *frames, size_t capacity)
{
    size_t count = 0;
    while (count < capacity - 1 && walk->pc) {
        const struct image *image = image_on_stack(walk, walk->pc);
        struct frame_rule rule = frame_rule_at(image, walk->pc);
        frames[count++] = code_in(image, walk->pc);
        if (rule.kind == FRAME_OUTERMOST)
            return count;
        if (!step(walk, rule))
            break;
    }
    if (walk->pc || count == 0)
        frames[count++] = UNWIND_CUT;
    return count;
}

void unwind_start(void)
{
    int saved_errno = errno;
    images_start();
    errno = saved_errno;
}

size_t unwind_signal(const void *context, code_address *frames, size_t capacity)
{
    struct walk walk = {.in_handler = true};
    resume_at(&walk, context);
    return walk_stack(&walk, frames, capacity);
}

size_t unwind_copied(struct registers *registers, page_copier *copier, code_address *frames,
                     size_t capacity)
{
    struct walk walk = {registers->pc, registers->sp, registers->fp, .in_handler = true,
                        .copier = copier};
    size_t count = walk_stack(&walk, frames, capacity);
    *registers = (struct registers){walk.pc, walk.sp, walk.fp};
    return count;
}

static __attribute__((noinline)) size_t walk_from_here(code_address *frames, size_t capacity)
{
    struct walk walk = {0};
    __asm__ volatile(READ_REGISTERS : "=r"(walk.pc), "=r"(walk.sp), "=r"(walk.fp));
    return walk_stack(&walk, frames, capacity);
}

/* Loaded locally: in the global scope its _Unwind_ functions would take over C++ exceptions. */
void unwind_load_library(void)
{
    static atomic_bool tried;
    if (atomic_exchange(&tried, true))
        return;
    int saved_errno = errno;
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    unwinder.backtrace = library ? dlsym(library, "unw_backtrace") : NULL;
    if (!unwinder.backtrace)
        dlerror(); /* the program's next call of it must not find our miss */
    errno = saved_errno;
}

/* libunwind keeps what it has learnt of an address for as long as the thread lives, and would apply
 * it to the next library there. So it serves only until a library that it has met is unloaded. */
static bool library_is_sound(void)
{
    for (size_t i = 0; i < MAX_WATCHED; i++) {
        const struct image *image = unwinder.watched[i];
        if (!image)
            return true;
        if (image_at(image->start, false) != image)
            break;
    }
    unwinder.backtrace = NULL;
    return false;
}

static void watch(const struct image *image)
{
    for (size_t i = 0; i < MAX_WATCHED; i++) {
        const struct image *held = unwinder.watched[i];
        if (!held && atomic_compare_exchange_strong(&unwinder.watched[i], &held, image))
            return;
        if (held == image)
            return;
    }
    unwinder.backtrace = NULL;
}

static enum frame_kind kind_of(code_address code)
{
    return frame_rule_at(image_of(code), code_place(code)).kind;
}

size_t unwind_here(code_address *frames, size_t capacity)
{
    int (*backtrace)(void **, int) = unwinder.backtrace;
    if (!backtrace || !library_is_sound())
        return walk_from_here(frames, capacity);
    int saved_errno = errno;
    int found = backtrace((void **)frames, (int)capacity - 1);
    errno = saved_errno;
    struct walk walk = {0};
    const struct image *image = NULL;
    size_t count = 0;
    for (; (int)count < found && frames[count] > PAGE; count++) {
        /* On AArch64 libunwind may itself have stepped back from the return address. */
        uintptr_t address = (frames[count] - 1) | (INSTRUCTION_ALIGNMENT - 1);
        if (!image_holds(image, address)) {
            image = image_on_stack(&walk, address);
            if (image && !image->permanent)
                watch(image);
        }
        frames[count] = code_in(image, address);
    }
    if (count && kind_of(frames[count - 1]) == FRAME_OUTERMOST)
        return count;
    /* Where there are no tables libunwind guesses, and a guess that led nowhere was wrong. */
    for (size_t i = 0; i < count && count < capacity - 1; i++)
        if (kind_of(frames[i]) == FRAME_UNKNOWN)
            count = i + 1;
    frames[count] = UNWIND_CUT;
    return count + 1;
}
