#include "cupti/replay_guard.h"

#include "core/clock.h"
#include "core/failure.h"
#include "cupti/graphs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* A program whose work always outlasts the wait should not pay for it at every launch. */
enum { PATIENCE_NS = 2000000000, LONG_WAITS = 3, LATER_PATIENCE_NS = 20000000, POLL_NS = 50000 };

static struct {
    pthread_rwlock_t gate;
    atomic_int waits_in_vain;
    atomic_bool memory_is_shared, uses_nvshmem;
    CUresult (*create_event)(CUevent *event, unsigned flags);
    CUresult (*record_context)(CUcontext context, CUevent event);
    CUresult (*query_event)(CUevent event);
    CUresult (*destroy_event)(CUevent event);
} guard = {.gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};

bool replay_guard_load(void)
{
    guard.create_event = driver_function("cuEventCreate");
    guard.record_context = driver_function("cuCtxRecordEvent");
    guard.query_event = driver_function("cuEventQuery");
    guard.destroy_event = driver_function("cuEventDestroy_v2");
    return (guard.create_event && guard.record_context && guard.query_event &&
            guard.destroy_event) ||
           fail("counters per kernel need the NVIDIA driver of CUDA 12.5 or later");
}

void replay_guard_enter(void)
{
    pthread_rwlock_rdlock(&guard.gate);
}

void replay_guard_leave(void)
{
    pthread_rwlock_unlock(&guard.gate);
}

static bool await_idle(CUcontext context, int64_t patience_ns)
{
    CUevent event;
    if (guard.create_event(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return false;
    CUresult result = guard.record_context(context, event);
    if (result == CUDA_SUCCESS) {
        int64_t since = clock_monotonic_ns();
        while ((result = guard.query_event(event)) == CUDA_ERROR_NOT_READY &&
               clock_monotonic_ns() - since < patience_ns)
            clock_sleep(POLL_NS);
    }
    guard.destroy_event(event);
    return result == CUDA_SUCCESS;
}

/* Another thread may have begun a capture meanwhile, which an event on the context would break. */
bool replay_guard_isolate(void *context)
{
    int64_t patience_ns = guard.waits_in_vain < LONG_WAITS ? PATIENCE_NS : LATER_PATIENCE_NS;
    struct timespec deadline = clock_deadline(patience_ns);
    replay_guard_leave();
    if (pthread_rwlock_timedwrlock(&guard.gate, &deadline) == 0) {
        if (!graphs_any_capture() && await_idle(context, patience_ns))
            return true;
        replay_guard_leave();
    }
    guard.waits_in_vain++;
    replay_guard_enter();
    return false;
}

bool replay_guard_admits(const char *symbol)
{
    if (!symbol)
        return false;
    bool nccl = strcasestr(symbol, "nccl") != NULL;
    bool nvshmem = strstr(symbol, "nvshmem") != NULL;
    if (nccl)
        guard.memory_is_shared = true;
    if (nvshmem)
        guard.uses_nvshmem = true;
    return !nccl && !nvshmem;
}

void replay_guard_memory_is_shared(void)
{
    atomic_store_explicit(&guard.memory_is_shared, true, memory_order_relaxed);
}

bool replay_guard_allows(size_t passes)
{
    if (guard.uses_nvshmem)
        return fail("with NVSHMEM any kernel may wait for another rank; sample over time with "
                    "RANKTRACE_COUNTERS");
    return passes <= 1 || !guard.memory_is_shared ||
           fail("these metrics need %zu passes, and a replay could undo what NCCL, CUDA IPC or MPI "
                "writes to the GPU's memory; ask for metrics that fit one pass, such as bandwidth",
                passes);
}
