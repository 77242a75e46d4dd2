#include "cupti/graphs.h"

#include "core/lane.h"
#include "cupti/handle_cache.h"

#include <stdatomic.h>

/* Too high a count only costs questions to the driver. */
static atomic_int captures;

static atomic_bool used;

void graphs_mark_used(void)
{
    if (!used)
        used = true;
}

bool graphs_are_used(void)
{
    return used;
}

void graphs_forget_captures(void)
{
    captures = 0;
}

void graphs_capture_begun(void)
{
    captures++;
    handle_cache_forget();
}

bool graphs_any_capture(void)
{
    return captures > 0;
}

/* The runtime's codes are the driver's. Other errors may leave the capture running. */
void graphs_capture_ended(int result)
{
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_STREAM_CAPTURE_INVALIDATED &&
        result != CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
        return;
    int count = captures;
    while (count > 0 && !atomic_compare_exchange_weak(&captures, &count, count - 1))
        continue;
}

/* The legacy stream cannot be captured, and asking about it during a capture is an error. */
bool graphs_capturing(void *stream, bool per_thread)
{
    if (atomic_load_explicit(&captures, memory_order_relaxed) == 0)
        return false;
    if (!stream)
        stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return stream != CU_STREAM_LEGACY &&
           driver.StreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void graphs_record_node(CUgraphNode node, CUgraphNode original)
{
    uint64_t id = 0;
    uint64_t original_id = 0;
    if (node && cupti.GetGraphNodeId(node, &id) == CUPTI_SUCCESS &&
        (!original || cupti.GetGraphNodeId(original, &original_id) == CUPTI_SUCCESS)) {
        put_time(&this_lane, (struct time_record){clock_now()});
        put_graph_node(&this_lane, (struct graph_node_record){(int64_t)id, (int64_t)original_id});
    }
}
