/* Decides which Python thread waits for the calling one. When in doubt, none does. */
#include "core/clock.h"
#include "core/notes.h"
#include "core/text.h"
#include "stack/python_threads.h"
#include "stack/python_waits.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>

/* A thread for which nobody waits may make millions of calls, so it asks less often in the end. */
enum { QUICK_TRIES = 16, PAUSE_NS = 1000000 };

enum role { ROLE_NOT_KNOWN, ROLE_AUTOGRAD, ROLE_WORKER, ROLE_NONE };

struct loan {
    size_t depth;
    struct python_frame frames[PYTHON_DEEPEST];
};

struct borrower {
    struct python_threads threads;
    struct loan loan;
    unsigned refusals;
    int64_t next_try;
};

static _Thread_local struct {
    enum role role;
    struct borrower *borrower;
} self;

static struct {
    pthread_once_t once;
    pthread_key_t key;
    bool possible;
} borrowing = {.once = PTHREAD_ONCE_INIT};

/* The other threads that PyTorch, CUDA and NCCL name work in the background, for no caller. */
static enum role own_role(void)
{
    char name[17] = "";
    prctl(PR_GET_NAME, name);
    if (text_begins_with(name, "pt_autograd"))
        return ROLE_AUTOGRAD;
    if (text_begins_with(name, "pt_nccl") || text_begins_with(name, "pt_gloo") ||
        text_begins_with(name, "cuda-") || text_begins_with(name, "cuda0") ||
        text_begins_with(name, "NCCL"))
        return ROLE_NONE;
    return ROLE_WORKER;
}

/* The innermost frame that has entered PyTorch's autograd engine, or the depth. Older versions call
 * the engine straight from `backward` and `grad`. */
static size_t engine_entry(const struct python_thread *thread)
{
    for (size_t i = 0; i < thread->depth; i++) {
        const char *function = python_function(thread->frames[i].code);
        const char *file = python_file(thread->frames[i].code);
        if (!strcmp(function, "_engine_run_backward") &&
            text_ends_with(file, "torch/autograd/graph.py"))
            return i;
        if (i == 0 && (!strcmp(function, "backward") || !strcmp(function, "grad")) &&
            text_ends_with(file, "torch/autograd/__init__.py"))
            return i;
    }
    return thread->depth;
}

/* Whether it is parked in the standard library, waiting for Python code or for input. */
static bool is_idle(const struct python_thread *thread)
{
    static const char *const files[] = {"/threading.py",
                                        "/queue.py",
                                        "/selectors.py",
                                        "/concurrent/futures/thread.py",
                                        "/multiprocessing/connection.py",
                                        "/socket.py"};
    for (size_t i = 0; thread->depth && i < COUNT_OF(files); i++)
        if (text_ends_with(python_file(thread->frames[0].code), files[i]))
            return true;
    return !thread->depth;
}

static void take(struct loan *loan, const struct python_thread *thread, size_t from)
{
    loan->depth = thread->depth - from;
    memcpy(loan->frames, thread->frames + from, loan->depth * sizeof *loan->frames);
}

static bool agrees(const struct loan *loan, const struct python_thread *thread, size_t from)
{
    if (thread->broken || loan->depth != thread->depth - from)
        return false;
    for (size_t i = 0; i < loan->depth; i++)
        if (loan->frames[i].code != thread->frames[from + i].code ||
            loan->frames[i].line != thread->frames[from + i].line)
            return false;
    return true;
}

/* The engine's workers serve every thread that is in a backward pass, so the lines are known only
 * if all of those are at the same ones. Such a thread may be running a hook further in; what was
 * read of it then counts if a second reading agrees. */
static bool borrow_from_backward(struct borrower *borrower, const struct python_interpreter *python)
{
    struct loan *loan = &borrower->loan;
    for (size_t i = 0; i < borrower->threads.all.count; i++) {
        struct python_thread *thread = borrower->threads.all.at[i];
        size_t entry = engine_entry(thread);
        if (thread->broken)
            return false;
        if (entry == thread->depth)
            continue;
        if (!loan->depth)
            take(loan, thread, entry);
        if (!agrees(loan, thread, entry))
            return false;
        if (thread->watch.changed) {
            python_threads_reread(&borrower->threads, python, thread);
            if (!agrees(loan, thread, engine_entry(thread)))
                return false;
        }
    }
    return loan->depth > 0;
}

/* A thread that joins us waits for us. Failing that, the only Python thread that is not idle does
 * if it is blocked until another thread wakes it, unless it waits for the autograd engine. */
static bool borrow_from_blocked(struct borrower *borrower)
{
    struct python_thread *lender = NULL;
    size_t busy = 0;
    for (size_t i = 0; i < borrower->threads.all.count; i++) {
        struct python_thread *thread = borrower->threads.all.at[i];
        if (!thread->watch.changed && is_idle(thread))
            continue;
        enum thread_wait wait =
            thread->watch.changed ? WAITS_FOR_NO_THREAD : thread_wait_of(thread->pthread);
        if (wait == WAITS_FOR_CALLER) {
            lender = thread;
            break;
        }
        bool fits = wait == WAITS_FOR_SOME_THREAD && engine_entry(thread) == thread->depth;
        lender = ++busy == 1 && fits ? thread : NULL;
    }
    /* The frames must still be those that it had before the kernel was asked. */
    struct python_watch *watch = lender ? &lender->watch : NULL;
    if (!watch || !python_watches_check(&watch, 1, &borrower->threads.scratch))
        return false;
    take(&borrower->loan, lender, 0);
    return true;
}

static void renew_loan(struct borrower *borrower, const struct python_interpreter *python)
{
    if (borrower->refusals >= QUICK_TRIES && clock_monotonic_ns() < borrower->next_try)
        return;
    bool moved = python_threads_look(&borrower->threads, python);
    if (!moved && (borrower->loan.depth || self.role == ROLE_AUTOGRAD))
        return;

    /* Older versions of PyTorch do not name their workers, but give them a thread state. */
    bool maybe_autograd = self.role == ROLE_AUTOGRAD || python->this_thread();
    borrower->loan.depth = 0;
    bool lent =
        borrower->threads.complete && ((maybe_autograd && borrow_from_backward(borrower, python)) ||
                                       (self.role == ROLE_WORKER && borrow_from_blocked(borrower)));
    if (!lent)
        borrower->loan.depth = 0;
    if (lent || self.role == ROLE_AUTOGRAD)
        borrower->refusals = 0;
    else if (borrower->refusals == QUICK_TRIES || ++borrower->refusals == QUICK_TRIES)
        borrower->next_try = clock_monotonic_ns() + PAUSE_NS;
}

static void free_borrower(void *argument)
{
    struct borrower *borrower = argument;
    self.role = ROLE_NONE;
    self.borrower = NULL;
    python_threads_free(&borrower->threads);
    free(borrower);
}

static void prepare(void)
{
    borrowing.possible = python_can_copy();
    if (!borrowing.possible)
        note("threads without Python frames borrow none: the system refuses process_vm_writev (%s)",
             strerror(errno));
    borrowing.possible &= pthread_key_create(&borrowing.key, free_borrower) == 0;
}

static struct borrower *own_borrower(void)
{
    if (self.borrower)
        return self.borrower;
    pthread_once(&borrowing.once, prepare);
    struct borrower *borrower = borrowing.possible ? calloc(1, sizeof *borrower) : NULL;
    if (borrower && pthread_setspecific(borrowing.key, borrower) == 0)
        self.borrower = borrower;
    else
        free(borrower);
    return self.borrower;
}

size_t python_borrowed_frames(struct python_frame *frames, size_t most, bool has_own)
{
    const struct python_interpreter *python = python_interpreter();
    if (!python || self.role == ROLE_NONE || (has_own && self.role == ROLE_WORKER))
        return 0;
    int saved_errno = errno;
    if (self.role == ROLE_NOT_KNOWN)
        self.role = own_role();
    bool wanted = self.role == ROLE_AUTOGRAD || (self.role == ROLE_WORKER && !has_own);
    struct borrower *borrower = wanted && !python->is_finalizing() ? own_borrower() : NULL;
    size_t count = 0;
    if (borrower) {
        renew_loan(borrower, python);
        count = borrower->loan.depth < most ? borrower->loan.depth : most;
        memcpy(frames, borrower->loan.frames, count * sizeof *frames);
    }
    errno = saved_errno;
    return count;
}
