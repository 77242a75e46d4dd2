#include "lifecycle/status_answer.h"

#include "core/clock.h"
#include "core/status_items.h"
#include "core/switches.h"
#include "core/whereabouts.h"
#include "core/words.h"
#include "lifecycle/ancestors.h"
#include "pmpi/awaiting.h"
#include "stack/call_site.h"
#include "stack/cpu_stack.h"

#include <string.h>
#include <unistd.h>

/* A loop may sleep between its polls. */
#define LONGEST_PAUSE_IN_POLLING_NS INT64_C(2500000000)
#define LONGEST_POLL_NS INT64_C(600000000)

/* Enough to get past a CUDA runtime that is linked into the program. */
enum { MOST_FRAMES = 12 };

struct seen_thread {
    int32_t tid;
    enum thread_state state;
    enum call_layer layer;
    struct call_note note;
    int64_t ns;
    const struct callee *inner;
    struct bytes waits;
};

struct seen_threads ARRAY_OF(struct seen_thread);

static struct seen_thread in_layer(const struct listed_thread *thread, enum call_layer layer)
{
    const struct call_history *history = &thread->history[layer];
    int64_t now = clock_monotonic_ns();
    struct seen_thread seen = {.tid = thread->tid,
                               .layer = layer,
                               .note = history->seen,
                               .ns = now - history->moved,
                               .state = history->seen.inside ? THREAD_IN_CALL : THREAD_AFTER_CALL};
    /* CUDA's calls are not seen while they are switched off, so the note may be out of date. */
    if (!seen.note.callee || (layer == LAYER_CUDA && !switch_is_on_or_warm(PART_cuda)))
        return (struct seen_thread){.tid = thread->tid, .ns = INT64_MAX};
    if (history->polling_since && history->polled > history->polling_since &&
        now - history->polled <
            (seen.note.inside ? LONGEST_POLL_NS : LONGEST_PAUSE_IN_POLLING_NS)) {
        seen.state = THREAD_POLLING;
        seen.ns = now - history->polling_since;
    }
    return seen;
}

static void see(const struct listed_thread *thread, void *context)
{
    struct seen_thread mpi = in_layer(thread, LAYER_MPI);
    struct seen_thread cuda = in_layer(thread, LAYER_CUDA);
    bool in_cuda = cuda.state == THREAD_IN_CALL;
    if (mpi.state >= THREAD_IN_CALL) {
        mpi.inner = in_cuda ? cuda.note.callee : NULL;
        struct awaited awaited = thread->notes->awaited;
        awaiting_describe(mpi.note.awaits, &awaited, &mpi.waits);
    } else if (in_cuda || cuda.ns < mpi.ns) {
        mpi = cuda;
    }
    if (!ARRAY_PUSH((struct seen_threads *)context, mpi))
        ARRAY_FREE(&mpi.waits);
}

static bool is_c_library(const char *path)
{
    return strstr(path, "/libc.so") || strstr(path, "/libc-2") || strstr(path, "/libpthread") ||
           !strchr(path, '/');
}

static void put_addresses(struct bytes *out, enum place_use use, const code_address *frames,
                          size_t count)
{
    static struct module module;
    for (size_t i = 0, kept = 0; i < count && kept < MOST_FRAMES; i++) {
        uintptr_t address = code_place(frames[i]);
        const struct image *image = frames[i] == UNWIND_CUT ? NULL : image_at(address, false);
        struct stat status;
        if (!image || image->role != IMAGE_PROGRAM || !module_containing(address, &module) ||
            is_c_library(module.path))
            continue;
        if (!module.build_id[0] && stat(module.path, &status) == 0)
            stamp_of_file(&status, module.build_id);
        WORDS_PUT_NUMBERS(out, ITEM_ADDRESS, use, (int64_t)(address - module.bias));
        words_put(out, module.path);
        words_put(out, module.build_id);
        kept++;
    }
}

/* A thread that spins in a call shows no stack, so its note must do. A return address may belong to
 * the next line. */
static size_t frames_of_call(const struct seen_thread *thread, code_address *frames)
{
    if (thread->layer == LAYER_CUDA)
        return call_site_frames((uint32_t)thread->note.caller, frames, MOST_FRAMES);
    frames[0] = thread->note.caller - 1;
    return 1;
}

static void put_places(struct bytes *out, const struct seen_thread *thread)
{
    static struct cpu_stack stack;
    code_address frames[MOST_FRAMES];
    size_t count = thread->state == THREAD_NO_CALL ? 0 : frames_of_call(thread, frames);
    put_addresses(out, PLACE_OF_CALL, frames, count);

    bool outside = thread->state < THREAD_IN_CALL;
    struct task_wait wait;
    int64_t used = task_cpu_ns(thread->tid);
    if ((outside || !count) && task_is_blocked(thread->tid, &wait))
        cpu_stack_of_wait(&stack, thread->tid, &wait);
    else
        cpu_stack_of_python(&stack, thread->tid);
    if (stack.python_count) {
        WORDS_PUT_NUMBERS(out, ITEM_PYTHON, stack.python[0].line);
        words_put(out, python_function(stack.python[0].code));
        words_put(out, python_file(stack.python[0].code));
    } else if (task_cpu_ns(thread->tid) == used) {
        put_addresses(out, outside ? PLACE_NOW : PLACE_OF_CALL, stack.native, stack.native_count);
    }
}

static void put_thread(struct bytes *out, const struct seen_thread *thread)
{
    char name[TASK_NAME_SIZE] = "";
    task_name(thread->tid, name);
    bool called = thread->state != THREAD_NO_CALL;
    WORDS_PUT_NUMBERS(out, ITEM_THREAD, thread->tid, thread->tid == getpid(), thread->state,
                      called && thread->layer == LAYER_MPI, called ? thread->ns : 0);
    words_put(out, name);
    words_put(out, called ? thread->note.callee->name : "");
    words_put(out, thread->inner ? thread->inner->name : "");
    put_places(out, thread);
    if (thread->waits.count)
        bytes_append(out, thread->waits.at, thread->waits.count);
}

/* The search for an interpreter waits for any dlopen that is under way, so others are spared it. */
void status_answer(struct bytes *out)
{
    struct seen_threads threads = {0};
    whereabouts_look(see, &threads);
    if (!python_present() && process_mentions(getpid(), "maps", "python"))
        python_find();
    size_t main = 0;
    while (main < threads.count && threads.at[main].tid != getpid())
        main++;
    put_thread(out,
               main < threads.count ? &threads.at[main] : &(struct seen_thread){.tid = getpid()});
    for (size_t i = threads.count; i-- > 0;) {
        if (i != main && threads.at[i].state != THREAD_NO_CALL)
            put_thread(out, &threads.at[i]);
        ARRAY_FREE(&threads.at[i].waits);
    }
    ARRAY_FREE(&threads);
    live_comms_describe(out);
}
