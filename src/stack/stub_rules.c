#include "stack/stub_rules.h"

#include "stack/own_memory.h"

#if defined(__aarch64__)
#define MOV_X8_RT_SIGRETURN 0xd2801168U
#define SVC_0 0xd4000001U
#define BR_X16 0xd61f0200U
#define BR_X17 0xd61f0220U
#define PUSH_X16_X30 0xa9bf7bf0U

/* An entry of the PLT has four instructions, and two more with branch protection. The first entry
 * pushes two registers before its four. */
enum { LONGEST_STUB = 6, PUSH_TO_BRANCH = 4 };

/* 0, which is no instruction, if it cannot be read. */
static uint32_t instruction_at(const uint32_t *place)
{
    return memory_is_readable((uintptr_t)place & ~(uintptr_t)7) ? *place : 0;
}

static bool returns_from_signal(const uint32_t *code)
{
    return instruction_at(code) == MOV_X8_RT_SIGRETURN && instruction_at(code + 1) == SVC_0;
}

/* A caller's address is the byte before the one that is returned to. */
struct frame_rule stub_rule_at(uintptr_t address)
{
    const uint32_t *code = (const uint32_t *)((address + 1) & ~(uintptr_t)3);
    bool interrupted = (uintptr_t)code == address;
    if (returns_from_signal(code) || (interrupted && returns_from_signal(code - 1)))
        return (struct frame_rule){.kind = FRAME_SIGNAL};
    for (int ahead = 0; interrupted && ahead < LONGEST_STUB; ahead++) {
        uint32_t instruction = instruction_at(code + ahead);
        if (instruction != BR_X16 && instruction != BR_X17)
            continue;
        bool pushed =
            ahead < PUSH_TO_BRANCH && instruction_at(code + ahead - PUSH_TO_BRANCH) == PUSH_X16_X30;
        return (struct frame_rule){.kind = FRAME_PLAIN, .base = REGISTER_SP, .offset = pushed * 16};
    }
    return (struct frame_rule){.kind = FRAME_UNKNOWN};
}
#else
struct frame_rule stub_rule_at(uintptr_t address)
{
    (void)address;
    return (struct frame_rule){.kind = FRAME_UNKNOWN};
}
#endif
