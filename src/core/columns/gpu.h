/* The columns of the tables under /gpu: what the GPUs did. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_GPU_H
#define RANKTRACE_CORE_COLUMNS_GPU_H

/* clang-format off */
#define GPU_WORK_COLUMNS(C) OWNER_COLUMN(C) \
    C(device, ROW,   gpu_devices, "The GPU.") \
    C(stream, ROW,   gpu_streams, "The stream.") \
    C(call,   EVENT, cuda_calls,  "The call that launched it, or -1 if none was recorded.") \
    C(start,  TIME,  none,        "When the GPU began it.") \
    C(end,    TIME,  none,        "When the GPU ended it.") \
    C(graph,  INT,   none,        "CUPTI's id of the executable graph that it is a node of, or 0.") \
    C(node,   LONG,  none,        "CUPTI's id of that node, or 0.") \
    C(origin, EVENT, cuda_calls,  "The call that made that node, such as a captured launch; or -1.")

#define SHAPE_COLUMNS(C) \
    C(grid_x,  INT, none, "Blocks in x.") \
    C(grid_y,  INT, none, "Blocks in y.") \
    C(grid_z,  INT, none, "Blocks in z.") \
    C(block_x, INT, none, "Threads of a block in x.") \
    C(block_y, INT, none, "Threads of a block in y.") \
    C(block_z, INT, none, "Threads of a block in z.")

#define OWNER_RANK_COLUMNS(C) \
    C(source_owner,      RANK, none, "If the source is imported memory, the rank that owns it; otherwise -1.") \
    C(destination_owner, RANK, none, "The same for the destination.")

#define COLUMNS_gpu_devices(C) \
    C(host,                TEXT, none, "The host's name.") \
    C(uuid,                TEXT, none, "As nvidia-smi prints it; empty if the driver would not say.") \
    C(name,                TEXT, none, "The product name.") \
    C(pci_bus_id,          TEXT, none, "Its PCI address.") \
    C(compute_major,       INT,  none, "The compute capability's first number.") \
    C(compute_minor,       INT,  none, "The compute capability's second number.") \
    C(multiprocessors,     INT,  none, "The number of multiprocessors.") \
    C(threads_per_sm,      INT,  none, "The most resident threads of a multiprocessor.") \
    C(registers_per_sm,    INT,  none, "The registers of a multiprocessor.") \
    C(shared_bytes_per_sm, INT,  none, "The shared memory of a multiprocessor.") \
    C(clock_khz,           INT,  none, "The peak core clock.") \
    C(l2_bytes,            LONG, none, "The size of the L2 cache.") \
    C(memory_bytes,        LONG, none, "The size of device memory.")

#define COLUMNS_gpu_contexts(C) OWNER_COLUMN(C) \
    C(device,    ROW,   gpu_devices, "The GPU.") \
    C(id,        LONG,  none,        "CUPTI's id of the context. After a detach, a rank's ids can come again.") \
    C(created,   EVENT, cuda_calls,  "The call during which it was made; -1 if that was not recorded.") \
    C(destroyed, EVENT, cuda_calls,  "The call that destroyed it, or -1.")

#define COLUMNS_gpu_streams(C) OWNER_COLUMN(C) \
    C(device,    ROW,   gpu_devices, "The GPU.") \
    C(context,   LONG,  none,        "CUPTI's id of the context, as in /gpu/contexts.") \
    C(id,        LONG,  none,        "CUPTI's id of the stream.") \
    C(name,      TEXT,  none,        "The name that NVTX gave it; may be empty.") \
    C(created,   EVENT, cuda_calls,  "The call that made it; -1 if CUDA made it, or that was not recorded.") \
    C(destroyed, EVENT, cuda_calls,  "The call that destroyed it or its context, or -1.") \
    C(flags,     INT,   none,        "The flags that it was made with: 1 is non-blocking.") \
    C(priority,  INT,   none,        "The priority that was asked for.") \
    C(role,      TEXT,  none,        "legacy or per_thread for a default stream that a call named; otherwise empty.")

#define COLUMNS_gpu_kernels(C) GPU_WORK_COLUMNS(C) \
    C(name,                   TEXT, none, "The kernel, demangled.") \
    SHAPE_COLUMNS(C) \
    C(registers,              INT,  none, "Registers of a thread.") \
    C(static_shared_bytes,    INT,  none, "Static shared memory of a block.") \
    C(dynamic_shared_bytes,   INT,  none, "Dynamic shared memory of a block.") \
    C(local_bytes_per_thread, INT,  none, "Local memory reserved for a thread, as CUPTI reports it: 0 for a kernel that fits the context's own stack.") \
    C(local_bytes_total,      LONG, none, "Local memory reserved for the whole launch.") \
    C(cluster_x,              INT,  none, "Blocks of a cluster in x, or 0.") \
    C(cluster_y,              INT,  none, "The same in y.") \
    C(cluster_z,              INT,  none, "The same in z.") \
    C(blocks_per_sm,          INT,  none, "How many of its blocks fit on a multiprocessor at once; 0 if that is unknown.") \
    C(occupancy,              REAL, none, "The theoretical occupancy: the share of a multiprocessor's warps that those blocks fill.") \
    C(queued,                 TIME, none, "When the driver queued it; -1 without RANKTRACE_LAUNCH_TIMES.") \
    C(submitted,              TIME, none, "When the driver handed it to the GPU; -1 likewise.")

#define COLUMNS_gpu_copies(C) GPU_WORK_COLUMNS(C) \
    C(kind,               TEXT, none,        "From where to where, such as host_to_device, device_to_device or peer_to_peer.") \
    C(bytes,              LONG, none,        "The size of the copy.") \
    C(source_memory,      TEXT, none,        "pageable, pinned, device, array, managed, device_static, managed_static or unknown.") \
    C(destination_memory, TEXT, none,        "The same for the destination.") \
    C(source_device,      ROW,  gpu_devices, "For a copy between GPUs, the source's; otherwise -1.") \
    C(destination_device, ROW,  gpu_devices, "The same for the destination.") \
    OWNER_RANK_COLUMNS(C)

#define COLUMNS_gpu_memsets(C) GPU_WORK_COLUMNS(C) \
    C(bytes,  LONG, none, "The size of the fill.") \
    C(value,  LONG, none, "The value written.") \
    C(memory, TEXT, none, "The kind of memory, as in gpu/copies.")

#define COLUMNS_gpu_unified_memory(C) OWNER_COLUMN(C) \
    C(device,  ROW,  gpu_devices, "The GPU that faulted, or that pages went to or else came from; -1 for a fault of the CPU.") \
    C(start,   TIME, none,        "When it began.") \
    C(end,     TIME, none,        "When it ended; a fault of the CPU has no length.") \
    C(kind,    TEXT, none,        "cpu_fault or gpu_fault; or a migration: host_to_device, device_to_host or device_to_device.") \
    C(cause,   TEXT, none,        "Why pages moved: user, coherence, prefetch, eviction or access_counters. For a GPU's fault: read, write, atomic or prefetch.") \
    C(address, LONG, none,        "The first page.") \
    C(bytes,   LONG, none,        "The size of a migration; otherwise 0.") \
    C(count,   LONG, none,        "The number of faults; otherwise 0.")

#define COLUMNS_gpu_overhead(C) OWNER_COLUMN(C) \
    C(start, TIME, none, "When it began.") \
    C(end,   TIME, none, "When it ended.") \
    C(kind,  TEXT, none, "CUPTI's own work: buffer_flush, buffer_request, instrumentation or resource. The driver's: compiler, module_loading, function_loading or command_buffer_full. Ours: counter_setup, before the first work on a GPU that is counted; kernel_counters, around a counted launch; pc_sampling, around a launch that starts the sampler.")

/* clang-format on */

#endif
