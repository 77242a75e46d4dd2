#include "stack/cpu_stack.h"

#include "stack/unwind_blocked.h"

#include <link.h>
#include <string.h>

void cpu_stack_in_handler(struct cpu_stack *stack, const void *context)
{
    stack->native_count = unwind_signal(context, stack->native, UNWIND_MAX_DEPTH);
    stack->python_count = python_frames_in_handler(stack->python, CPU_PYTHON_DEPTH + 1);
}

struct look {
    struct cpu_stack *stack;
    uintptr_t pc, sp; /* the second is 0 if it is not known */
};

/* A callback of dl_iterate_phdr, during which no library is unloaded. */
static int look_at_native_frames(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)info, (void)size;
    const struct look *look = argument;
    look->stack->native_count =
        unwind_blocked(look->pc, look->sp, look->stack->native, UNWIND_MAX_DEPTH);
    return 1;
}

static size_t python_frames_of_task(int32_t tid, struct python_frame *frames)
{
    return python_present() ? python_frames_of(task_pthread(tid), frames, CPU_PYTHON_DEPTH + 1) : 0;
}

void cpu_stack_of_wait(struct cpu_stack *stack, int32_t tid, const struct task_wait *wait)
{
    /* A system call has been passed, whereas an instruction that faults will be repeated. */
    dl_iterate_phdr(look_at_native_frames,
                    &(struct look){stack, wait->pc - (wait->call >= 0), wait->sp});
    stack->python_count = python_frames_of_task(tid, stack->python);
}

void cpu_stack_of_leaf(struct cpu_stack *stack, uintptr_t pc)
{
    dl_iterate_phdr(look_at_native_frames, &(struct look){stack, pc, 0});
    stack->python_count = 0;
}

void cpu_stack_of_python(struct cpu_stack *stack, int32_t tid)
{
    stack->native_count = 0;
    stack->python_count = python_frames_of_task(tid, stack->python);
}

/* A program may load an interpreter at any time. The search waits for any dlopen that is under way,
 * so it is made only for a library that looks like one. */
static void look_for_python(void)
{
    static code_address examined;
    for (const struct image *image; (image = image_of((examined + 1) << CODE_ADDRESS_BITS));
         examined++)
        if (!image->permanent && strstr(image->name, "libpython"))
            python_find();
}

uint32_t cpu_stack_frame(const struct cpu_stack *stack)
{
    if (!python_present())
        look_for_python();
    bool cut = stack->python_count > CPU_PYTHON_DEPTH;
    return context_tree_add(&(struct taken_stack){.native = stack->native,
                                                  .native_count = stack->native_count,
                                                  .python = stack->python,
                                                  .python_count = stack->python_count - cut,
                                                  .python_cut = cut});
}
