#include "stack/cpu_signal.h"

#include "core/clock.h"
#include "stack/cpu_task.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    GUARD_SIZE = 64 << 10, /* whole pages on every machine */
    /* The program's handlers that ask for a signal stack will run on it too. */
    SIGNAL_STACK_SIZE = 1 << 20,
    RING_SIZE = 512 << 10,
    LARGEST_SIGNAL_FRAME = 1 << 20,
    SAMPLE_HEAD = offsetof(struct cpu_sample, stack.native)
};

static struct {
    _Atomic(struct cpu_inbox *) inboxes;
    struct sigaction found;
} signals;

static _Thread_local struct cpu_inbox *own_inbox;

/* Calls function(inbox, context) on another stack. Unwinders find their way back by the frame
 * pointer. */
void cpu_call_on_stack(struct cpu_inbox *inbox, ucontext_t *context,
                       void (*function)(struct cpu_inbox *, ucontext_t *), void *top);
/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl cpu_call_on_stack\n"
        ".hidden cpu_call_on_stack\n"
        ".type cpu_call_on_stack, %function\n"
        "cpu_call_on_stack:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register rbp\n"
        "mov %rcx, %rsp\n"
        "call *%rdx\n"
        "leave\n"
        ".cfi_def_cfa rsp, 8\n"
#else
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov x29, sp\n"
        ".cfi_def_cfa_register x29\n"
        "mov sp, x3\n"
        "blr x2\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa sp, 0\n"
        ".cfi_restore x29\n"
        ".cfi_restore x30\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size cpu_call_on_stack, . - cpu_call_on_stack\n"
        ".popsection\n");
/* clang-format on */

static struct cpu_inbox *find_inbox(int32_t tid)
{
    struct cpu_inbox *inbox = signals.inboxes;
    while (inbox && inbox->tid != tid)
        inbox = inbox->next;
    return inbox;
}

static size_t before_wrap(uint64_t at, size_t size)
{
    size_t left = RING_SIZE - at % RING_SIZE;
    return size < left ? size : left;
}

static void copy_in(struct cpu_inbox *inbox, uint64_t *at, const void *from, size_t size)
{
    size_t first = before_wrap(*at, size);
    memcpy(inbox->ring + *at % RING_SIZE, from, first);
    memcpy(inbox->ring, (const uint8_t *)from + first, size - first);
    *at += size;
}

static void post(struct cpu_inbox *inbox, const struct cpu_sample *sample)
{
    size_t size = SAMPLE_HEAD + sample->stack.native_count * sizeof *sample->stack.native;
    size_t python_size = sample->stack.python_count * sizeof *sample->stack.python;
    uint64_t at = inbox->written;
    if (at + size + python_size - inbox->read > RING_SIZE) {
        inbox->lost++;
        return;
    }
    copy_in(inbox, &at, sample, size);
    copy_in(inbox, &at, sample->stack.python, python_size);
    inbox->written = at;
}

static void take_sample(struct cpu_inbox *inbox, ucontext_t *context)
{
    /* The mask that the thread returns to blocks the signal only if ppoll or the like let it in. */
    if (sigismember(&context->uc_sigmask, CPU_SIGNAL) == 1) {
        inbox->interrupts = true;
        cpu_source_silence(&inbox->source);
        return;
    }
    /* Returning from the handler puts this in force, so later samples cost the thread's own stack
     * nothing. */
    if (context->uc_stack.ss_size == 0 || (context->uc_stack.ss_flags & SS_DISABLE))
        context->uc_stack = (stack_t){.ss_sp = inbox->signal_stack, .ss_size = SIGNAL_STACK_SIZE};

    struct cpu_sample *sample = &inbox->taking;
    sample->cpu_ns = task_cpu_ns(inbox->tid);
    /* Samples that take longer than their period would leave the program no time at all. */
    if (sample->cpu_ns < inbox->rested_at_ns) {
        inbox->lost++;
        return;
    }
    sample->time = clock_now();
    cpu_stack_in_handler(&sample->stack, context);
    post(inbox, sample);
    int64_t now = task_cpu_ns(inbox->tid);
    inbox->rested_at_ns = now + (now - sample->cpu_ns);
}

/* A program that saved this handler may call it or put it back with no context to give. */
static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if ((uintptr_t)context - here > LARGEST_SIGNAL_FRAME ||
        (info->si_code != POLL_IN && info->si_code != SI_TIMER))
        return;
    int saved_errno = errno;
    if (!own_inbox)
        own_inbox = find_inbox((int32_t)syscall(SYS_gettid));
    struct cpu_inbox *inbox = own_inbox;
    if (inbox && inbox->open) {
        if (here - (uintptr_t)inbox->signal_stack < SIGNAL_STACK_SIZE)
            take_sample(inbox, context);
        else
            cpu_call_on_stack(inbox, context, take_sample, inbox->signal_stack + SIGNAL_STACK_SIZE);
    }
    errno = saved_errno;
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_sigaction == on_signal;
}

static bool is_programs(const struct sigaction *action)
{
    return !is_ours(action) && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* The program may set a handler at any moment, so what was replaced is looked at afterwards. */
static bool replace(const struct sigaction *wanted)
{
    struct sigaction before;
    if (sigaction(CPU_SIGNAL, wanted, &before) != 0)
        return false;
    if (is_programs(&before))
        sigaction(CPU_SIGNAL, &before, NULL);
    return !is_programs(&before);
}

bool cpu_signal_claim(void)
{
    struct sigaction now;
    if (sigaction(CPU_SIGNAL, NULL, &now) != 0 || is_programs(&now))
        return false;
    if (is_ours(&now) && (now.sa_flags & SA_SIGINFO))
        return true;
    if (!is_ours(&now))
        signals.found = now;
    /* No other handler may run inside this one: it could jump out of it. Nor may a cancellation,
     * whose signal sigfillset leaves out. */
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
    return replace(&ours);
}

void cpu_signal_release(void)
{
    struct sigaction now;
    if (sigaction(CPU_SIGNAL, NULL, &now) == 0 && is_ours(&now))
        replace(&signals.found);
}

/* The kernel drops a pending signal when its action becomes to ignore it. */
void cpu_signal_discard(void)
{
    cpu_signal_release();
    cpu_signal_claim();
}

static struct cpu_inbox *new_inbox(void)
{
    size_t size = GUARD_SIZE + SIGNAL_STACK_SIZE + RING_SIZE + sizeof(struct cpu_inbox);
    uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    mprotect(memory, GUARD_SIZE, PROT_NONE);
    struct cpu_inbox *inbox = (struct cpu_inbox *)(memory + size - sizeof *inbox);
    inbox->signal_stack = memory + GUARD_SIZE;
    inbox->ring = inbox->signal_stack + SIGNAL_STACK_SIZE;
    inbox->next = signals.inboxes;
    signals.inboxes = inbox;
    return inbox;
}

struct cpu_inbox *cpu_inbox_of(int32_t tid)
{
    struct cpu_inbox *inbox = find_inbox(tid);
    if (!inbox && !(inbox = find_inbox(0)) && !(inbox = new_inbox()))
        return NULL;
    inbox->read = inbox->written;
    inbox->lost = inbox->rested_at_ns = 0;
    inbox->tid = tid;
    return inbox;
}

void cpu_inbox_return(struct cpu_inbox *inbox)
{
    inbox->interrupts = false;
    inbox->tid = 0;
}

static void copy_out(const struct cpu_inbox *inbox, uint64_t *at, void *into, size_t size)
{
    size_t first = before_wrap(*at, size);
    memcpy(into, inbox->ring + *at % RING_SIZE, first);
    memcpy((uint8_t *)into + first, inbox->ring, size - first);
    *at += size;
}

bool cpu_inbox_read(struct cpu_inbox *inbox, struct cpu_sample *sample)
{
    struct cpu_stack *stack = &sample->stack;
    uint64_t at = inbox->read;
    if (at == inbox->written)
        return false;
    copy_out(inbox, &at, sample, SAMPLE_HEAD);
    copy_out(inbox, &at, stack->native, stack->native_count * sizeof *stack->native);
    copy_out(inbox, &at, stack->python, stack->python_count * sizeof *stack->python);
    inbox->read = at;
    return true;
}
