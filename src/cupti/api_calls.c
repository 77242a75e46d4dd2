#include "cupti/api_calls.h"

#include "core/array.h"
#include "core/calls.h"
#include "core/notes.h"
#include "cupti/api_effects.h"
#include "cupti/graphs.h"
#include "cupti/launch_cache.h"

#include <stdatomic.h>

/* A locked addition would wait for the launch's own writes to reach the GPU. So each of the first
 * threads to launch counts in a tally of its own, and only the rest share one. */
enum { OWN_TALLIES = 63 };

struct tally {
    _Alignas(64) atomic_int_fast64_t kernels;
};

_Thread_local uint32_t api_calls_own;

static _Thread_local struct {
    struct call call;
    const struct api_function *outermost;
    struct tally *tally;
    uint32_t depth, correlation;
    bool made_node;
} current;

static struct {
    struct tally tallies[OWN_TALLIES + 1];
    atomic_size_t launching_threads;
    _Atomic(const void *) runtime_address;
} calls;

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
    current.made_node = false;
    if (function->site)
        call_enter(&current.call, TABLE_cuda_calls, function->site);
    else
        enter_without_site(function);
    correlate(data);
}

void api_call_enter(const struct api_function *function, const CUpti_CallbackData *data)
{
    if (current.depth++ == 0)
        enter_outermost(function, data);
    else if (data->correlationId != current.correlation)
        correlate(data);
}

static void count_launched(int64_t kernels)
{
    if (!current.tally) {
        size_t number = calls.launching_threads++;
        current.tally = &calls.tallies[number < OWN_TALLIES ? number : OWN_TALLIES];
    }
    atomic_int_fast64_t *count = &current.tally->kernels;
    if (current.tally == &calls.tallies[OWN_TALLIES])
        *count += kernels;
    else
        atomic_store_explicit(count, *count + kernels, memory_order_relaxed);
}

static void leave(const struct api_function *function, int result)
{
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
    if (!function->repeatable || current.depth == 0 || current.made_node || !result || *result)
        return false;
    const struct known_launch *launch = launch_cache_find(function, data);
    if (!launch)
        return false;
    current.depth = 0;
    call_leave(&current.call, 0);
    launch_cache_put(launch);
    count_launched(1);
    return true;
}

/* A call that was under way when recording began has an exit and no entry. */
bool api_call_exit(const struct api_function *function, const CUpti_CallbackData *data)
{
    if (current.depth == 0 || --current.depth > 0)
        return false;
    const int *returned = function->has_result ? data->functionReturnValue : NULL;
    int result = returned ? *returned : 0;
    leave(function, result);
    if (function->runtime && !calls.runtime_address)
        calls.runtime_address = data->functionName;

    enum api_role role = function->signature.role;
    if (role >= API_LAUNCH) {
        struct api_outcome outcome = {!result, current.made_node};
        int64_t kernels = api_effects_record(function, data, outcome);
        if (kernels)
            count_launched(kernels);
    } else if (role == API_BEGIN_CAPTURE && !result) {
        graphs_capture_begun();
    } else if (role == API_END_CAPTURE) {
        graphs_capture_ended(result);
    } else if (function->unknown && !function->excluded) {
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
    current.made_node = true;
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
