/* The columns of the tables under /cuda: calls, and what they were asked to do. core/tables.h gives
 * the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_CUDA_H
#define RANKTRACE_CORE_COLUMNS_CUDA_H

/* clang-format off */
#define COLUMNS_cuda_calls(C) SPAN_COLUMNS(C) \
    C(name,        TEXT,  none,      "The function without version suffix, such as cudaLaunchKernel.") \
    C(stack,       ROW,   stacks,    "The innermost frame of its stack; -1 without RANKTRACE_STACKS.") \
    C(result,      TEXT,  none,      "cudaSuccess, CUDA_SUCCESS or the error's name; empty if the call never ended.") \
    C(mpi_call,    EVENT, mpi_calls, "The MPI call that it was made inside, or -1.") \
    C(range,       EVENT, ranges,    "The innermost range that its thread had pushed, or -1.") \
    C(external_id, LONG,  none,      "The id that its thread had last pushed with ranktrace_push_id, or -1.")

#define ARGUMENT_COLUMNS(C) OWNER_COLUMN(C) \
    C(call,   EVENT, cuda_calls,  "The call.") \
    C(stream, ROW,   gpu_streams, "The stream; -1 if the call has none, or failed. A blocking copy or fill is in the default stream.")

#define ENQUEUED_COLUMNS(C) ARGUMENT_COLUMNS(C) \
    C(captured, FLAG, none, "1 if it was captured into a graph, and so did not run.")

#define COLUMNS_cuda_launches(C) ENQUEUED_COLUMNS(C) \
    C(kind,                 TEXT, none, "kernel, cooperative_kernel, graph or host_function.") \
    C(name,                 TEXT, none, "The kernel, demangled; otherwise empty.") \
    SHAPE_COLUMNS(C) \
    C(dynamic_shared_bytes, INT,  none, "Dynamic shared memory of a block.") \
    C(cluster_x,            INT,  none, "Blocks of a cluster in x; 0 if the call asked for none.") \
    C(cluster_y,            INT,  none, "The same in y.") \
    C(cluster_z,            INT,  none, "The same in z.")

#define COLUMNS_cuda_copies(C) ENQUEUED_COLUMNS(C) \
    C(kind,                   TEXT,  none,             "The direction that was asked for, such as host_to_device; default leaves it to CUDA; or prefetch.") \
    C(source,                 LONG,  none,             "The address, array or symbol.") \
    C(destination,            LONG,  none,             "The same; for a prefetch, the source again.") \
    C(bytes,                  LONG,  none,             "The size, without padding; -1 if it is unknown.") \
    C(source_allocation,      EVENT, cuda_allocations, "The allocation that holds the source, or -1.") \
    C(destination_allocation, EVENT, cuda_allocations, "The same for the destination.") \
    OWNER_RANK_COLUMNS(C)

#define COLUMNS_cuda_memsets(C) ENQUEUED_COLUMNS(C) \
    C(destination, LONG,  none,             "The address.") \
    C(bytes,       LONG,  none,             "The size, without padding.") \
    C(value,       LONG,  none,             "The value of each element.") \
    C(value_bytes, INT,   none,             "The size of an element: 1, 2 or 4.") \
    C(allocation,  EVENT, cuda_allocations, "The allocation that holds the destination, or -1.")

#define COLUMNS_cuda_allocations(C) ENQUEUED_COLUMNS(C) \
    C(device,  ROW,   gpu_devices, "The GPU of the current context or the stream, or the one that cuMemCreate named; or -1.") \
    C(kind,    TEXT,  none,        "device, pinned, registered, managed, array, pool or imported; for virtual memory reserved, physical or mapped.") \
    C(address, LONG,  none,        "The address, or the handle of an array or of physical memory; 0 if the call failed.") \
    C(bytes,   LONG,  none,        "The size, padding of rows included; -1 if it is unknown.") \
    C(pitch,   LONG,  none,        "The distance between rows, or 0.") \
    C(flags,   LONG,  none,        "The call's flags.") \
    C(freed,   EVENT, cuda_calls,  "The call that freed it or destroyed its context, or -1.") \
    C(state,   TEXT,  none,        "freed, still held (when recording ended), unknown (it may have been freed during a pause), failed, empty, or captured (it belongs to a graph).")

#define COLUMNS_cuda_frees(C) ENQUEUED_COLUMNS(C) \
    C(address,    LONG,  none,             "The address or handle.") \
    C(bytes,      LONG,  none,             "The size that was freed, or -1 if it is unknown.") \
    C(allocation, EVENT, cuda_allocations, "What was freed; -1 if the call failed or only dropped one of several references, or the allocation was not seen.")

#define COLUMNS_cuda_event_records(C) ENQUEUED_COLUMNS(C) \
    C(event, LONG, none, "The event's number within its rank.")

#define COLUMNS_cuda_waits(C) ENQUEUED_COLUMNS(C) \
    C(kind,        TEXT,  none,               "The host waits for a stream, an event or a context; or stream_for_event, stream_for_value, context_for_event.") \
    C(context,     ROW,   gpu_contexts,       "The context that the host waits for, or that is made to wait; or -1.") \
    C(event,       LONG,  none,               "The event's number within its rank, or -1.") \
    C(record,      EVENT, cuda_event_records, "The record of the event that it waits for, which may be another rank's; -1 if none was seen.") \
    C(recorded_by, RANK,  none,               "The rank that made that record, or -1.")

#define COLUMNS_cuda_ipc(C) OWNER_COLUMN(C) \
    C(call,       EVENT, cuda_calls,       "The call.") \
    C(handle,     LONG,  none,             "A number that is equal on the exporter and on every importer; -1 for closing what was opened before recording began.") \
    C(bytes,      LONG,  none,             "The size of the allocation; 0 for an event, -1 if unknown.") \
    C(kind,       TEXT,  none,             "memory or event.") \
    C(action,     TEXT,  none,             "get, open or close. Destroying an event that was opened closes it.") \
    C(allocation, EVENT, cuda_allocations, "For memory, this rank's allocation or import, or -1.") \
    C(event,      LONG,  none,             "For an event, its number within this rank; otherwise -1.")
/* clang-format on */

#endif
