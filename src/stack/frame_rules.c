#include "stack/frame_rules.h"

#include "core/hash.h"
#include "stack/frame_index.h"
#include "stack/stub_rules.h"

#include <assert.h>

enum { CACHED_RULES = 1 << 14, MAX_REMEMBERED = 8, SAVED_ELSEWHERE = 2, SAVED_UNDEFINED = 3 };

/* DWARF's DW_EH_PE_, DW_OP_ and DW_CFA_ values. */
enum { POINTER_FORMAT = 0x0f };
enum { OP_DEREF = 0x06, OP_LIT0 = 0x30, OP_BREG0 = 0x70 };
enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_1 = 0x02,
    CFA_ADVANCE_2,
    CFA_ADVANCE_4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEFINE,
    CFA_DEFINE_REGISTER,
    CFA_DEFINE_OFFSET,
    CFA_DEFINE_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_SIGNED,
    CFA_DEFINE_SIGNED,
    CFA_DEFINE_OFFSET_SIGNED,
    CFA_VALUE_EXPRESSION = 0x16,
    CFA_SIGN_RETURN_ADDRESS = 0x2d,
    CFA_ARGUMENTS_SIZE,
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0
};

struct cursor {
    const uint8_t *at, *end;
};

/* A run of one function's instructions, up to `target`. */
struct machine {
    uintptr_t location, target;
    uint64_t code_factor;
    int64_t data_factor;
    struct frame_rule rule, initial, remembered[MAX_REMEMBERED];
    int depth;
};

static uint64_t take(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    if (cursor->at + size <= cursor->end)
        memcpy(&value, cursor->at, size);
    cursor->at += size;
    return value;
}

static int64_t take_number(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    uint64_t byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = take(cursor, 1);
        value |= (byte & 0x7f) << shift;
    }
    return (int64_t)(is_signed && shift < 64 && byte & 0x40 ? value | UINT64_MAX << shift : value);
}

/* The value as stored, without what it is relative to. */
static uint64_t take_pointer(struct cursor *cursor, uint8_t encoding)
{
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    size_t size = sizes[encoding & 7];
    return size ? take(cursor, size) : (uint64_t)take_number(cursor, encoding & 8);
}

static struct cursor take_block(struct cursor *cursor)
{
    size_t size = (uint32_t)take_number(cursor, false);
    struct cursor block = {cursor->at, cursor->at + size};
    cursor->at = block.end;
    return block.end <= cursor->end ? block : (struct cursor){block.at, block.at};
}

static struct cursor entry_at(const uint8_t *entry)
{
    uint32_t size;
    memcpy(&size, entry, sizeof size);
    return (struct cursor){entry + 4, entry + 4 + (size == UINT32_MAX ? 0 : size)};
}

static void set_saved(struct machine *machine, int64_t reg, int where)
{
    if (reg == REGISTER_FP)
        machine->rule.fp_at = where;
    else if (reg == REGISTER_RA)
        machine->rule.ra_at = where;
}

static void set_saved_at(struct machine *machine, int64_t reg, int64_t factored)
{
    int64_t offset = factored * machine->data_factor;
    bool fits = offset < 0 && offset % 8 == 0 && offset / 8 >= -2048;
    set_saved(machine, reg, fits ? (int)(offset / 8) : SAVED_ELSEWHERE);
}

static void restore(struct machine *machine, int64_t reg)
{
    set_saved(machine, reg, reg == REGISTER_FP ? machine->initial.fp_at : machine->initial.ra_at);
}

static void define(struct machine *machine, int64_t base, int64_t offset)
{
    machine->rule.kind = base < 32 && offset == (int32_t)offset ? FRAME_PLAIN : FRAME_UNKNOWN;
    machine->rule.base = (uint32_t)base % 32;
    machine->rule.offset = (int32_t)offset;
}

/* Two expressions are common: GCC's for a frame that it realigns, and the linker's for the PLT,
 * whose entries of 16 bytes push a word part of the way through. */
static void define_by_expression(struct machine *machine, struct cursor code)
{
    static const uint8_t plt_head[] = {0x80, 0x00, 0x3f, 0x1a};
    static const uint8_t plt_tail[] = {0x2a, 0x33, 0x24, 0x22};
    uint64_t base = take(&code, 1) - OP_BREG0;
    int64_t offset = take_number(&code, true);
    ptrdiff_t rest = code.end - code.at;
    machine->rule.kind = FRAME_UNKNOWN;
    if (base < 32 && rest == 1 && code.at[0] == OP_DEREF) {
        define(machine, (int64_t)base, offset);
        machine->rule.kind = FRAME_REALIGNED;
    } else if (base < 32 && rest == 9 && memcmp(code.at, plt_head, 4) == 0 &&
               memcmp(code.at + 5, plt_tail, 4) == 0) {
        bool pushed = (int)(machine->target % 16) >= code.at[4] - OP_LIT0;
        define(machine, (int64_t)base, offset + (pushed ? 8 : 0));
    }
}

/* The instructions whose first operand is a register. */
static bool run_on_register(struct machine *machine, uint8_t op, struct cursor *code)
{
    int64_t reg = take_number(code, false);
    switch (op) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_SIGNED:
        set_saved_at(machine, reg, take_number(code, op == CFA_OFFSET_SIGNED));
        return true;
    case CFA_RESTORE_EXTENDED:
        restore(machine, reg);
        return true;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        set_saved(machine, reg, op == CFA_UNDEFINED ? SAVED_UNDEFINED : SAVED_NOWHERE);
        return true;
    case CFA_REGISTER:
        take_number(code, false);
        set_saved(machine, reg, SAVED_ELSEWHERE);
        return true;
    case CFA_EXPRESSION:
    case CFA_VALUE_EXPRESSION: {
        struct cursor block = take_block(code);
        bool at_fp = op == CFA_EXPRESSION && reg == REGISTER_FP && block.end - block.at == 2 &&
                     take(&block, 2) == OP_BREG0 + REGISTER_FP;
        set_saved(machine, reg, at_fp ? SAVED_AT_FP : SAVED_ELSEWHERE);
        return true;
    }
    case CFA_DEFINE:
        define(machine, reg, take_number(code, false));
        return true;
    case CFA_DEFINE_SIGNED:
        define(machine, reg, take_number(code, true) * machine->data_factor);
        return true;
    case CFA_DEFINE_REGISTER:
        define(machine, reg, machine->rule.offset);
        return true;
    default:
        return false;
    }
}

static bool run_one(struct machine *machine, uint8_t op, struct cursor *code)
{
    uint8_t operand = op & 0x3f;
    switch (op & 0xc0 ? op & 0xc0 : op) {
    case CFA_ADVANCE:
        machine->location += operand * machine->code_factor;
        return true;
    case CFA_ADVANCE_1:
    case CFA_ADVANCE_2:
    case CFA_ADVANCE_4:
        machine->location += take(code, (size_t)1 << (op - CFA_ADVANCE_1)) * machine->code_factor;
        return true;
    case CFA_OFFSET:
        set_saved_at(machine, operand, take_number(code, false));
        return true;
    case CFA_RESTORE:
        restore(machine, operand);
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->depth == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->depth++] = machine->rule;
        return true;
    case CFA_RESTORE_STATE:
        if (machine->depth == 0)
            return false;
        machine->rule = machine->remembered[--machine->depth];
        return true;
    case CFA_DEFINE_OFFSET:
        define(machine, machine->rule.base, take_number(code, false));
        return true;
    case CFA_DEFINE_OFFSET_SIGNED:
        define(machine, machine->rule.base, take_number(code, true) * machine->data_factor);
        return true;
    case CFA_DEFINE_EXPRESSION:
        define_by_expression(machine, take_block(code));
        return true;
    case CFA_ARGUMENTS_SIZE:
        take_number(code, false);
        return true;
    case CFA_NOP:
    case CFA_SIGN_RETURN_ADDRESS:
        return true;
    default:
        return run_on_register(machine, op, code);
    }
}

static bool run(struct machine *machine, struct cursor code)
{
    while (code.at < code.end && machine->location <= machine->target)
        if (!run_one(machine, (uint8_t)take(&code, 1), &code))
            return false;
    return true;
}

/* What the functions of a translation unit share: DWARF's CIE. */
struct common_entry {
    struct cursor code;
    uint8_t encoding;
    bool augmented, signal;
};

static struct common_entry read_common(const uint8_t *entry, struct machine *machine)
{
    struct common_entry common = {.code = entry_at(entry)};
    take(&common.code, 5); /* its id and version */
    const char *letters = (const char *)common.code.at;
    while (take(&common.code, 1))
        continue;
    machine->code_factor = (uint64_t)take_number(&common.code, false);
    machine->data_factor = take_number(&common.code, true);
    take_number(&common.code, false); /* REGISTER_RA */
    common.augmented = common.code.at <= common.code.end && letters[0] == 'z';
    if (!common.augmented)
        return common;
    struct cursor data = take_block(&common.code);
    for (; *letters; letters++) {
        if (*letters == 'R')
            common.encoding = (uint8_t)take(&data, 1);
        else if (*letters == 'L')
            take(&data, 1);
        else if (*letters == 'P')
            take_pointer(&data, (uint8_t)take(&data, 1));
        common.signal |= *letters == 'S';
    }
    return common;
}

static __attribute__((noinline)) struct frame_rule read_rule(const struct image *image,
                                                             uintptr_t address)
{
    static const struct frame_rule unknown = {.kind = FRAME_UNKNOWN};
    struct frame_index index = frame_index_of(image->frame_index);
    ptrdiff_t found = frame_index_find(&index, address);
    if (found < 0)
        return stub_rule_at(address);
    struct machine machine = {frame_index_start(&index, (size_t)found), .target = address};
    const uint8_t *entry = frame_index_description(&index, (size_t)found);
    struct cursor code = entry_at(entry);
    uint64_t back = take(&code, 4);
    if (back == 0)
        return unknown;
    struct common_entry common = read_common(entry + 4 - back, &machine);
    take_pointer(&code, common.encoding);
    if (address - machine.location >= take_pointer(&code, common.encoding & POINTER_FORMAT))
        return stub_rule_at(address);
    if (common.signal)
        return (struct frame_rule){.kind = FRAME_SIGNAL};
    if (common.augmented)
        take_block(&code);
    if (!run(&machine, common.code))
        return unknown;
    machine.initial = machine.rule;
    if (!run(&machine, code) || machine.rule.ra_at == SAVED_ELSEWHERE)
        return unknown;
    if (machine.rule.ra_at == SAVED_UNDEFINED)
        machine.rule.kind = FRAME_OUTERMOST;
    return machine.rule;
}

uintptr_t frame_function_at(const struct image *image, uintptr_t address)
{
    struct frame_index index = frame_index_of(image->frame_index);
    ptrdiff_t found = frame_index_find(&index, address);
    return found < 0 ? 0 : frame_index_start(&index, (size_t)found);
}

/* `check` is the key XOR the rule, so a pair that two writers have mixed matches no key. */
struct frame_rule frame_rule_at(const struct image *image, uintptr_t address)
{
    static struct cached_rule {
        _Atomic uint64_t check, rule;
    } cache[CACHED_RULES];
    union {
        struct frame_rule rule;
        uint64_t bits;
    } both = {0};
    static_assert(sizeof both == sizeof both.bits, "a rule is stored in one word");
    if (!image)
        return stub_rule_at(address);
    uint64_t key = hash_mix(0, code_in(image, address));
    struct cached_rule *cached = &cache[key % CACHED_RULES];
    both.bits = atomic_load_explicit(&cached->rule, memory_order_relaxed);
    if ((atomic_load_explicit(&cached->check, memory_order_relaxed) ^ both.bits) != key) {
        both.rule = read_rule(image, address);
        atomic_store_explicit(&cached->rule, both.bits, memory_order_relaxed);
        atomic_store_explicit(&cached->check, key ^ both.bits, memory_order_relaxed);
    }
    return both.rule;
}
