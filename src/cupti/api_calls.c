#include "cupti/api_calls.h"

#include "core/calls.h"
#include "cupti/ipc.h"

#include <stdatomic.h>

static _Thread_local struct {
    struct call call;
    uint32_t depth, correlation;
    bool captured;
} current;

static struct {
    atomic_int_fast64_t launched;
    _Atomic(const void *) runtime_address;
} calls;

void api_call_enter(const struct api_function *function, const CUpti_CallbackData *data)
{
    if (current.depth++ == 0) {
        call_enter(&current.call, TABLE_cuda_calls, function->site);
        current.captured = false;
    } else if (data->correlationId == current.correlation) {
        return;
    }
    current.correlation = data->correlationId;
    put_correlation(&this_lane, (struct correlation_record){data->correlationId});
}

/* A call that was under way when recording began has an exit and no entry. */
bool api_call_exit(const struct api_function *function, const CUpti_CallbackData *data)
{
    if (current.depth == 0 || --current.depth > 0)
        return false;
    int result = *(const int *)data->functionReturnValue;
    call_leave(&current.call, result ? api_result_text(function, result) : 0);
    if (result)
        return true;
    if (function->runtime && !calls.runtime_address)
        calls.runtime_address = data->functionName;
    if (function->role == API_LAUNCH && !current.captured)
        atomic_fetch_add_explicit(&calls.launched, 1, memory_order_relaxed);
    else if (function->role == API_GRAPH_LAUNCH && !current.captured)
        put_graph_launch(&this_lane, (struct graph_launch_record){current.correlation});
    else if (function->role >= API_GET_MEMORY)
        ipc_record(function->role, data->functionParams);
    return true;
}

void api_call_was_captured(void)
{
    current.captured = true;
}

int64_t api_calls_launched(void)
{
    return calls.launched;
}

const void *api_calls_runtime_address(void)
{
    return calls.runtime_address;
}
