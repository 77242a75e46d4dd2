/* Lets a test program act as CUDA towards ranktrace: generated calls, with CUPTI's own parameter
 * structs, and generated GPU work. Link the target `mock`. Any thread, but one capture at a time.
 *
 *     void *memory = (void *)0x7000;       // what the call "returns"
 *     RUNTIME(cudaMalloc_v3020, &memory, 64);
 *     mock_launch("_Z4stepv", mock_stream(1, 20));
 */
#ifndef RANKTRACE_TESTS_SCRIPT_H
#define RANKTRACE_TESTS_SCRIPT_H

#include "mock.h"

enum {
    MOCK_LEGACY_STREAM = 7,
    MOCK_THREAD_STREAM = 9,
    MOCK_SHARED_BYTES = 4 << 20, /* of any memory that IPC shares */
    MOCK_FUTURE_ID = 2000,       /* of a runtime function that no CUDA has yet */
    MOCK_MAX_NODES = 64
};

/* Context 2 is on the second GPU, and all others on the first. A thread begins in context 1. */
CUcontext mock_context(uint32_t id);
CUcontext mock_current_context(void);
void mock_use_context(uint32_t id);
uint32_t mock_device_of(CUcontext context);

/* The handle of the stream that has this id in this context. */
CUstream mock_stream(uint32_t context, uint32_t id);
uint32_t mock_stream_id(CUstream stream);
CUcontext mock_context_of(CUstream stream);

struct mock_call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    CUpti_CallbackData data; /* with the call's correlationId, which those inside it share */
};

struct mock_call mock_enter(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *parameters, const char *symbol);
void mock_exit(struct mock_call call, int result);

/* `api` is RUNTIME or DRIVER. What follows the function initialises its parameters. */
#define MOCK_ID(api, function) CUPTI_CB_DOMAIN_##api##_API, CUPTI_##api##_TRACE_CBID_##function
#define ENTER(api, function, ...)                                                                  \
    mock_enter(MOCK_ID(api, function), &(function##_params){__VA_ARGS__}, NULL)
#define RUNTIME(function, ...) mock_exit(ENTER(RUNTIME, function, __VA_ARGS__), 0)
#define DRIVER(function, ...) mock_exit(ENTER(DRIVER, function, __VA_ARGS__), 0)

#define AT(address) ((void *)(address))

/* `stream` may be NULL, `node` and `original` 0. */
void mock_resource(CUpti_CallbackId id, CUcontext context, CUstream stream, uint64_t node,
                   uint64_t original);

/* Work that the innermost open call does at once, or that becomes a node if the stream is being
 * captured. The name must last. */
void mock_kernel(const char *name, CUstream stream);
void mock_copy(CUpti_ActivityMemcpyKind kind, uint64_t bytes, CUstream stream);

/* A whole cudaLaunchKernel around a cuLaunchKernel, or a cudaMemcpyAsync on the device. */
void mock_launch(const char *name, CUstream stream);
void mock_memcpy(uintptr_t destination, uintptr_t source, size_t bytes, CUstream stream);

struct mock_graph {
    uint32_t id, count;
    struct mock_node {
        const char *name; /* NULL for a copy */
        CUpti_ActivityMemcpyKind kind;
        uint64_t bytes, id;
    } nodes[MOCK_MAX_NODES];
};

/* Each is a whole call; the end of a capture is followed by the graph's instantiation. */
void mock_begin_capture(CUstream stream);
struct mock_graph mock_end_capture(void);
void mock_launch_graph(const struct mock_graph *graph, CUstream stream);
bool mock_is_capturing(CUstream stream);

/* `how` is the callback for a module that is loaded, or for one that is profiled. Gives the CRC
 * that samples name it by. Unloading forgets the samples that were not collected. */
uint64_t mock_show_module(CUpti_CallbackId how, const void *cubin, size_t size);
void mock_unload_module(void);

/* `stall` is 0 for long_scoreboard, 1 for wait and 2 for selected. The name must last. */
struct mock_sample {
    uint64_t crc;
    char *function;
    uint32_t symbol, offset, stall, count, launch;
};

/* These do nothing unless a sampler is running. An overflow stops it. */
void mock_add_sample(struct mock_sample sample);
void mock_lose_samples(uint32_t dropped, uint32_t non_user);
void mock_overflow(void);

/* All zeros while sampling is disabled. */
struct mock_sampler {
    bool enabled, serialized, overflowed;
    uint32_t period_log2;
    size_t hardware_bytes, scratch_bytes;
};
struct mock_sampler mock_sampler(void);

/* For the counters: what this thread's kernels read from now on, and whether earlier work is still
 * running. They notice a capture only on this stream. */
enum { MOCK_COUNTED_NS = 5000 };
#define MOCK_CAPTURED_STREAM mock_stream(1, 20)
void mock_kernels_read(uint64_t bytes);
void mock_be_busy(bool busy);

/* Until the subscriber has taken the counter samples up to now. */
void mock_await_samples(void);

/* The mock's own. True if the kernel is replayed. */
bool mock_count_kernel(const char *name);

#endif
