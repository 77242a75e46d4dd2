/* The records of CUDA calls and of GPU work. core/records.h gives the notation. Spools store the
 * positions in the lists of names here, so those too grow at the end only. */
#ifndef RANKTRACE_CORE_RECORDS_CUDA_H
#define RANKTRACE_CORE_RECORDS_CUDA_H

/* clang-format off */
/* In the journal. */
#define RECORD_cuda_versions(F) F(UNSIGNED, driver) F(UNSIGNED, runtime) F(UNSIGNED, cupti) F(UNSIGNED, stamp_error_ns)
#define RECORD_device(F)        F(UNSIGNED, ordinal) F(UNSIGNED, uuid) F(UNSIGNED, name) F(UNSIGNED, pci_bus_id) \
                                F(UNSIGNED, compute_major) F(UNSIGNED, compute_minor) F(UNSIGNED, multiprocessors) \
                                F(UNSIGNED, threads_per_sm) F(UNSIGNED, registers_per_sm) F(UNSIGNED, shared_bytes_per_sm) \
                                F(UNSIGNED, clock_khz) F(UNSIGNED, l2_bytes) F(UNSIGNED, memory_bytes)

/* Where a call acted. `how` is enum call_traits, and says which of the others are known. */
#define TARGET_FIELDS(F) F(UNSIGNED, how) F(UNSIGNED, device) F(UNSIGNED, context) F(UNSIGNED, stream)
#define TARGET(at) (at).how, (at).device, (at).context, (at).stream

/* These lie inside the call that they happened in, if any. A node without an original is new. */
#define RECORD_correlation(F) F(CALL_ID, id)
#define RECORD_graph_node(F)  F(UNSIGNED, node) F(UNSIGNED, original)
#define RECORD_context(F)     TARGET_FIELDS(F) F(UNSIGNED, action)
#define RECORD_stream_end(F)  TARGET_FIELDS(F)
#define RECORD_stream_name(F) TARGET_FIELDS(F) F(UNSIGNED, name)

/* Stands for the `leave` of a call that gets no row, but changes what later rows refer to. */
#define RECORD_unlisted(F) F(TIME, time) F(PAST, start)

/* Calls that are not recorded have done, or may do from here on, what enum unseen says. */
#define RECORD_cuda_unseen(F) F(TIME, time) F(UNSIGNED, what)
/* CUPTI is attached anew, and may give the same ids to other calls, streams, contexts and nodes. */
#define RECORD_cupti_epoch(F) F(TIME, time)

/* These follow the `leave` of their call. A size in elements is in those of the copy's array. */
#define RECORD_launch(F)      TARGET_FIELDS(F) F(UNSIGNED, kind) F(UNSIGNED, name) SHAPE_FIELDS(F) F(UNSIGNED, dynamic_shared)
#define RECORD_copy_call(F)   TARGET_FIELDS(F) F(UNSIGNED, kind) F(UNSIGNED, source) F(UNSIGNED, destination) F(SIGNED, size) F(UNSIGNED, in_elements)
#define RECORD_memset_call(F) TARGET_FIELDS(F) F(UNSIGNED, destination) F(SIGNED, bytes) F(UNSIGNED, value) F(UNSIGNED, value_bytes)
#define RECORD_allocation(F)  TARGET_FIELDS(F) F(UNSIGNED, kind) F(UNSIGNED, address) F(SIGNED, bytes) F(UNSIGNED, pitch) F(UNSIGNED, flags) F(UNSIGNED, element_bytes)
#define RECORD_free(F)        TARGET_FIELDS(F) F(UNSIGNED, kind) F(UNSIGNED, address) F(UNSIGNED, bytes)
#define RECORD_stream(F)      TARGET_FIELDS(F) F(UNSIGNED, flags) F(SIGNED, priority)
#define RECORD_event(F)       TARGET_FIELDS(F) F(UNSIGNED, action) F(UNSIGNED, event)
#define RECORD_wait(F)        TARGET_FIELDS(F) F(UNSIGNED, kind) F(UNSIGNED, event)
/* `object` is the address or the event. The record that made it comes first. */
#define RECORD_ipc(F)         F(UNSIGNED, kind) F(SIGNED, handle) F(UNSIGNED, object) F(SIGNED, bytes)

#define SHAPE_FIELDS(F) F(UNSIGNED, grid_x) F(UNSIGNED, grid_y) F(UNSIGNED, grid_z) F(UNSIGNED, block_x) F(UNSIGNED, block_y) F(UNSIGNED, block_z) \
                        F(UNSIGNED, cluster_x) F(UNSIGNED, cluster_y) F(UNSIGNED, cluster_z)
#define GPU_WORK_FIELDS(F) F(PAST, start) F(UNSIGNED, duration) F(CALL_ID, id) F(UNSIGNED, device) F(UNSIGNED, context) F(UNSIGNED, stream) \
                           F(UNSIGNED, graph) F(NODE, node)

/* `queued` and `submitted` are differences from `start`, and 0 if they are unknown. */
#define RECORD_kernel(F) GPU_WORK_FIELDS(F) F(UNSIGNED, name) SHAPE_FIELDS(F) F(UNSIGNED, registers) F(UNSIGNED, static_shared) F(UNSIGNED, dynamic_shared) \
                         F(UNSIGNED, local) F(UNSIGNED, local_total) F(UNSIGNED, blocks_per_sm) F(SIGNED, queued) F(SIGNED, submitted)
#define RECORD_copy(F)   GPU_WORK_FIELDS(F) F(UNSIGNED, kind) F(UNSIGNED, bytes) F(UNSIGNED, source_memory) F(UNSIGNED, destination_memory) \
                         F(SIGNED, source_device) F(SIGNED, destination_device)
#define RECORD_memset(F) GPU_WORK_FIELDS(F) F(UNSIGNED, bytes) F(UNSIGNED, value) F(UNSIGNED, memory)
#define RECORD_unified_memory(F) F(PAST, start) F(UNSIGNED, duration) F(SIGNED, device) F(UNSIGNED, kind) F(UNSIGNED, cause) \
                                 F(UNSIGNED, address) F(UNSIGNED, bytes) F(UNSIGNED, count)
#define RECORD_overhead(F) F(PAST, start) F(UNSIGNED, duration) F(UNSIGNED, kind)

/* The `kind` of the records of calls, by the words of the trace. That of GPU work is a text. */
#define LAUNCH_KINDS(K) K(kernel) K(cooperative_kernel) K(graph) K(host_function)
#define COPY_KINDS(K) \
    K(host_to_host) K(host_to_device) K(device_to_host) K(device_to_device) K(default) K(peer_to_peer) K(prefetch) \
    K(host_to_array) K(array_to_host) K(array_to_array) K(array_to_device) K(device_to_array) K(unknown)
/* `retained` has no row: it is one more reference to physical memory. */
#define MEMORY_KINDS(K) \
    K(device) K(pinned) K(registered) K(managed) K(array) K(pool) K(imported) K(reserved) K(physical) K(mapped) K(retained)
#define WAIT_KINDS(K) K(stream) K(event) K(context) K(stream_for_event) K(stream_for_value) K(context_for_event)

#define K(name) LAUNCH_##name,
enum launch_kind { LAUNCH_KINDS(K) };
#undef K
#define K(name) COPY_##name,
enum copy_kind { COPY_KINDS(K) };
#undef K
#define K(name) MEMORY_##name,
enum memory_kind { MEMORY_KINDS(K) };
#undef K
#define K(name) WAIT_##name,
enum wait_kind { WAIT_KINDS(K) };
#undef K
/* clang-format on */

enum ipc_kind { IPC_GET_MEMORY, IPC_OPEN_MEMORY, IPC_CLOSE_MEMORY, IPC_GET_EVENT, IPC_OPEN_EVENT };

/* What happened to a context or an event. */
enum object_action { OBJECT_MADE, OBJECT_DESTROYED, OBJECT_RECORDED };

enum call_traits {
    CALL_HAS_DEVICE = 1,
    CALL_HAS_CONTEXT = 2,
    CALL_HAS_STREAM = 4,
    CALL_ON_LEGACY_STREAM = 8,
    CALL_ON_THREAD_STREAM = 16,
    CALL_CAPTURED = 32,
    CALL_FAILED = 64,
    CALL_UNWATCHED = 128 /* its work was not to be recorded */
};

/* Memory was given up, events were recorded, events were destroyed. */
enum unseen { UNSEEN_FREES = 1, UNSEEN_RECORDS = 2, UNSEEN_EVENTS = 4, UNSEEN_ALL = 7 };

#endif
