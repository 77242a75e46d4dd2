#include "cupti/api_calls.h"

#include "core/array.h"
#include "core/calls.h"
#include "core/notes.h"
#include "core/whereabouts.h"
#include "cupti/api_effects.h"
#include "cupti/graphs.h"
#include "cupti/handle_cache.h"
#include "cupti/launch_cache.h"
#include "cupti/record_prefetch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* A locked addition would wait for the launch's own writes to reach the GPU. So each of the first
 * threads to launch counts in a tally of its own, and only the rest share one. */
enum { OWN_TALLIES = 63 };

struct tally {
    _Alignas(64) atomic_int_fast64_t kernels;
};

_Thread_local uint32_t api_calls_own;

/* Beside enum omission. */
enum { MADE_NODE = 4 };

static _Thread_local struct caller {
    struct call call;
    const struct api_function *outermost;
    struct tally *tally;
    uint32_t depth, correlation;
    uint8_t unusual; /* about the outermost call */
    uint32_t announced;
    struct caller *next;
} current;

static struct {
    struct tally tallies[OWN_TALLIES + 1];
    _Atomic(const void *) runtime_address;
    atomic_uint followed; /* enum unseen: what the merge has been told of, and may still rely on */
    pthread_mutex_t lock; /* for what follows */
    struct caller *callers;
    size_t threads;
    pthread_key_t key;
    bool has_key;
    _Atomic pid_t pid;
} calls = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The child of a fork may have inherited the lock held. */
static void retire(void *caller)
{
    if (calls.pid != getpid())
        return;
    pthread_mutex_lock(&calls.lock);
    struct caller **link = &calls.callers;
    while (*link != caller)
        link = &(*link)->next;
    *link = (*link)->next;
    pthread_mutex_unlock(&calls.lock);
}

static __attribute__((noinline)) void enrol(void)
{
    pthread_mutex_lock(&calls.lock);
    current.tally = &calls.tallies[calls.threads < OWN_TALLIES ? calls.threads++ : OWN_TALLIES];
    calls.pid = getpid();
    calls.has_key = calls.has_key || pthread_key_create(&calls.key, retire) == 0;
    if (calls.has_key && pthread_setspecific(calls.key, &current) == 0) {
        current.next = calls.callers;
        calls.callers = &current;
    }
    pthread_mutex_unlock(&calls.lock);
}

static __attribute__((noinline)) void enter_without_site(const struct api_function *function)
{
    if (function->excluded)
        current.call.start = clock_now();
    else
        call_enter(&current.call, TABLE_cuda_calls,
                   call_site_by_stack(&function->callee, function->runtime));
}

static void correlate(const CUpti_CallbackData *data)
{
    current.correlation = data->correlationId;
    if (!current.outermost->excluded)
        put_correlation(&this_lane, (struct correlation_record){data->correlationId});
}

static __attribute__((noinline)) void enter_outermost(const struct api_function *function,
                                                      const CUpti_CallbackData *data)
{
    current.outermost = function;
    current.unusual = 0;
    if (function->site)
        call_enter(&current.call, TABLE_cuda_calls, function->site);
    else
        enter_without_site(function);
    whereabouts_enter(LAYER_CUDA, &function->callee, function->excluded ? 0 : current.call.site,
                      AWAITS_UNKNOWN);
    correlate(data);
}

static __attribute__((noinline)) void enter_first(const struct api_function *function,
                                                  const CUpti_CallbackData *data)
{
    enrol();
    enter_outermost(function, data);
}

void api_call_enter(const struct api_function *function, const CUpti_CallbackData *data)
{
    if (current.depth++ == 0)
        current.tally ? enter_outermost(function, data) : enter_first(function, data);
    else if (data->correlationId != current.correlation && !(current.unusual & OMIT_CALL))
        correlate(data);
}

void api_call_announce(void)
{
    if (!current.tally)
        enrol();
    __atomic_add_fetch(&current.announced, 1, __ATOMIC_SEQ_CST);
}

void api_call_withdraw(void)
{
    __atomic_store_n(&current.announced, current.announced - 1, __ATOMIC_RELEASE);
}

void api_call_enter_omitting(const struct api_function *function, const CUpti_CallbackData *data,
                             unsigned omitted)
{
    if (current.depth == 0 && omitted & OMIT_CALL) {
        current.outermost = function;
        current.depth = 1;
    } else {
        api_call_enter(function, data);
    }
    if (current.depth == 1)
        current.unusual = (uint8_t)omitted;
}

uint32_t api_call_depth(void)
{
    return current.depth;
}

unsigned api_call_omissions(void)
{
    return current.unusual & (OMIT_CALL | OMIT_WORK);
}

/* A call is announced before its depth rises, and again before that falls. */
bool api_calls_are_open(bool any)
{
    bool open = false;
    pthread_mutex_lock(&calls.lock);
    for (const struct caller *caller = calls.callers; caller && !open; caller = caller->next) {
        unsigned omitted = __atomic_load_n(&caller->unusual, __ATOMIC_RELAXED) & ~MADE_NODE;
        open = __atomic_load_n(&caller->announced, __ATOMIC_SEQ_CST) ||
               (__atomic_load_n(&caller->depth, __ATOMIC_SEQ_CST) &&
                (any || omitted != (OMIT_CALL | OMIT_WORK))) ||
               __atomic_load_n(&caller->announced, __ATOMIC_SEQ_CST);
    }
    pthread_mutex_unlock(&calls.lock);
    return open;
}

/* One record for a whole pause, however many calls it hides. */
static void record_unseen(unsigned what)
{
    if (calls.followed & what && (what &= atomic_fetch_and(&calls.followed, ~what)) &&
        !put_cuda_unseen(&this_lane, (struct cuda_unseen_record){clock_now(), what}))
        lane_lose(&this_lane, TABLE_cuda_calls);
}

void api_calls_end_epoch(void)
{
    record_unseen(UNSEEN_ALL);
}

/* Calls that were open at the release have ended unheard. */
void api_calls_begin_epoch(void)
{
    pthread_mutex_lock(&calls.lock);
    for (struct caller *caller = calls.callers; caller; caller = caller->next)
        __atomic_store_n(&caller->depth, 0, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&calls.lock);
    graphs_forget_captures();
    handle_cache_forget();
    if (!put_cupti_epoch(&this_lane, (struct cupti_epoch_record){clock_now()}))
        lane_lose(&this_lane, TABLE_cuda_calls);
}

/* What the merge would get wrong if it did not hear of the call. */
static unsigned changes_made_by(const struct api_signature *does)
{
    if (does->role == API_FREE || (does->role == API_ALLOCATE && does->kind == MEMORY_retained))
        return UNSEEN_FREES;
    if (does->role == API_IPC && (does->kind == IPC_OPEN_MEMORY || does->kind == IPC_CLOSE_MEMORY))
        return UNSEEN_FREES;
    if (does->role == API_EVENT && does->kind != OBJECT_MADE)
        return does->kind == OBJECT_RECORDED ? UNSEEN_RECORDS : UNSEEN_EVENTS;
    return 0;
}

static void count_launched(int64_t kernels)
{
    atomic_int_fast64_t *count = &current.tally->kernels;
    if (current.tally == &calls.tallies[OWN_TALLIES])
        *count += kernels;
    else
        atomic_store_explicit(count, *count + kernels, memory_order_relaxed);
}

static void leave(const struct api_function *function, int result)
{
    if (current.unusual & OMIT_CALL) {
        record_unseen(result ? 0 : changes_made_by(&function->signature));
        return;
    }
    if (function->signature.role >= API_ALLOCATE && calls.followed != UNSEEN_ALL)
        calls.followed = UNSEEN_ALL;
    if (!function->excluded)
        call_leave(&current.call, result ? api_result_text(function, result) : 0);
    else if (function->signature.role >= API_ALLOCATE)
        put_unlisted(&this_lane, (struct unlisted_record){clock_now(), current.call.start});
}

bool api_call_exit_quickly(const struct api_function *function, const CUpti_CallbackData *data)
{
    if (current.depth > 1) {
        current.depth--;
        return true;
    }
    const int *result = data->functionReturnValue;
    if (!function->repeatable || current.depth == 0 || current.unusual || !result || *result)
        return false;
    const struct known_launch *launch = launch_cache_find(function, data);
    if (!launch)
        return false;
    current.depth = 0;
    whereabouts_leave(LAYER_CUDA);
    call_leave(&current.call, 0);
    launch_cache_put(launch);
    count_launched(1);
    record_prefetch_after(KERNEL_RECORD);
    return true;
}

/* A call that was under way when recording began has an exit and no entry. */
bool api_call_exit(const struct api_function *function, const CUpti_CallbackData *data)
{
    if (current.depth == 0 || --current.depth > 0)
        return false;
    const int *returned = function->has_result ? data->functionReturnValue : NULL;
    int result = returned ? *returned : 0;
    if (result == CUDA_ERROR_NOT_READY) /* the runtime has the same number for it */
        whereabouts_leave_fruitless(LAYER_CUDA);
    else
        whereabouts_leave(LAYER_CUDA);
    leave(function, result);
    if (function->runtime && !calls.runtime_address)
        calls.runtime_address = data->functionName;

    enum api_role role = function->signature.role;
    bool recorded = !(current.unusual & OMIT_CALL);
    bool watched = !(current.unusual & OMIT_WORK);
    if (role == API_INSTANTIATE || (role == API_LAUNCH && function->signature.kind == LAUNCH_graph))
        graphs_mark_used();
    if (role >= API_LAUNCH && (recorded || (watched && role == API_LAUNCH))) {
        struct api_outcome outcome = {!result, current.unusual & MADE_NODE, recorded, watched};
        int64_t kernels = api_effects_record(function, data, outcome);
        if (kernels && watched)
            count_launched(kernels);
        if (kernels)
            record_prefetch_after(KERNEL_RECORD);
        else if (role == API_COPY || role == API_MEMSET)
            record_prefetch_after(role == API_COPY ? COPY_RECORD : MEMSET_RECORD);
    } else if (role == API_BEGIN_CAPTURE && !result) {
        graphs_capture_begun();
    } else if (role == API_END_CAPTURE) {
        graphs_capture_ended(result);
    } else if (function->unknown && !function->excluded && recorded) {
        note("the arguments of %s are not recorded: ranktrace does not know this version of it",
             function->name);
    }
    return true;
}

/* The nodes that instantiation makes are clones, which have a callback of their own. */
void api_call_made_node(CUgraphNode node)
{
    if (current.depth == 0 || current.outermost->signature.role == API_INSTANTIATE)
        return;
    current.unusual |= MADE_NODE;
    if (!(current.unusual & OMIT_CALL))
        graphs_record_node(node, NULL);
}

int64_t api_calls_launched(void)
{
    int64_t launched = 0;
    for (size_t i = 0; i < COUNT_OF(calls.tallies); i++)
        launched += calls.tallies[i].kernels;
    return launched;
}

const void *api_calls_runtime_address(void)
{
    return calls.runtime_address;
}
