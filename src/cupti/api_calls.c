#include "cupti/api_calls.h"

#include "core/calls.h"
#include "core/notes.h"
#include "cupti/api_effects.h"
#include "cupti/graphs.h"

#include <stdatomic.h>

static _Thread_local struct {
    struct call call;
    const struct api_function *outermost;
    uint32_t depth, own, correlation;
    bool made_node;
} current;

static struct {
    atomic_int_fast64_t launched;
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

void api_call_enter(const struct api_function *function, const CUpti_CallbackData *data)
{
    if (current.depth++ == 0) {
        current.outermost = function;
        current.made_node = false;
        if (function->site)
            call_enter(&current.call, TABLE_cuda_calls, function->site);
        else
            enter_without_site(function);
    } else if (data->correlationId == current.correlation) {
        return;
    }
    current.correlation = data->correlationId;
    if (!current.outermost->excluded)
        put_correlation(&this_lane, (struct correlation_record){data->correlationId});
}

static void leave(const struct api_function *function, int result)
{
    if (!function->excluded)
        call_leave(&current.call, result ? api_result_text(function, result) : 0);
    else if (function->signature.role >= API_ALLOCATE)
        put_unlisted(&this_lane, (struct unlisted_record){clock_now(), current.call.start});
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
            atomic_fetch_add_explicit(&calls.launched, kernels, memory_order_relaxed);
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

void api_calls_begin_own(void)
{
    current.own++;
}

void api_calls_end_own(void)
{
    current.own--;
}

bool api_calls_are_own(void)
{
    return current.own > 0;
}

int64_t api_calls_launched(void)
{
    return calls.launched;
}

const void *api_calls_runtime_address(void)
{
    return calls.runtime_address;
}
