/* What the parts of `everything` share: the log of what the program did, and the things that its
 * steps work on. Main thread only.
 *
 * The log has a JSON line for each call, and for each row that the call must have in a trace. In a
 * row, an object stands for a reference and describes the row that it points to, and a list holds
 * values of which any will do. tests/gpu/everything_log.py compares it with a trace. */
#ifndef RANKTRACE_TESTS_EVERYTHING_CUH
#define RANKTRACE_TESTS_EVERYTHING_CUH

#include <cuda.h>

#include <initializer_list>
#include <string>
#include <type_traits>

struct Field;

struct Json {
    std::string text;

    Json(std::initializer_list<Field> fields);
    Json(const char *string) : text('"' + std::string(string) + '"')
    {
    }
    Json(char *) = delete; /* it could be a text or an address */
    Json(const void *address) : text(std::to_string((size_t)address))
    {
    }
    template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
    Json(Number number) : text(std::to_string(number))
    {
    }
};

struct Field {
    const char *name;
    Json value;
};

Json either(const Json &one, const Json &other);

struct Call {
    int line;
    bool as_planned;

    explicit operator bool() const
    {
        return as_planned;
    }
    Json reference() const;
    /* Adds to what is said of the call's row number `index`, unless the call went wrong. */
    Call gives(const char *table, const Json &row, int index = 0) const;
};

Call logged(const char *name, cudaError_t result, bool should_fail = false);
Call logged(const char *name, CUresult result, bool should_fail = false);

/* Looked up late, so that the program also starts where there is no driver. */
void *driver_function(const char *name);

template <typename... Parameters, typename... Arguments>
CUresult call_driver(CUresult (*function)(Parameters...), Arguments... arguments)
{
    return function ? function(arguments...) : CUDA_ERROR_NOT_FOUND;
}

/* The second step lets cuda.h turn a name into that of its version or its per-thread variant. */
#define QUOTED(name) #name
#define ENTRY(name) ((decltype(&name))driver_function(QUOTED(name)))
#define DRIVER(name, ...) logged(#name, call_driver(ENTRY(name), ##__VA_ARGS__))
#define RUNTIME(name, ...) logged(#name, name(__VA_ARGS__))
#define CHEVRONS(...) ((__VA_ARGS__), logged("cudaLaunchKernel", cudaGetLastError()))

constexpr size_t MIB = 1 << 20;

struct Stream {
    cudaStream_t handle;
    Json row;
};

/* An address, and the allocation that holds it. */
struct Memory {
    char *address;
    Json allocation;
    const char *kind; /* as CUPTI sees it */

    Memory operator+(size_t offset) const
    {
        return {address + offset, allocation, kind};
    }
    CUdeviceptr number() const
    {
        return (CUdeviceptr)address;
    }
};

struct Bench {
    int rank, ranks;
    cudaDeviceProp gpu;
    Stream legacy, stream;
    Memory device, pinned, pageable; /* 4 MiB each */
};

struct Kernel {
    const void *function;
    const char *name;
};

struct Shape {
    dim3 grid, block;
    size_t shared = 0;
    unsigned cluster = 0;
};

/* Each says what the rows of a call must be. */
Memory allocated(Call call, const char *kind, const void *address, size_t bytes,
                 unsigned flags = 0);
void freed(Call call, const Memory &memory);
Call copy_asked(Call call, const Stream &stream, const Json &kind, const Memory &to,
                const Memory &from, size_t bytes, int index = 0);
Call copied(Call call, const Stream &stream, const char *kind, const Memory &to, const Memory &from,
            size_t bytes);
Call fill_asked(Call call, const Stream &stream, const Memory &to, size_t bytes, unsigned value,
                int value_bytes = 1);
Call filled(Call call, const Stream &stream, const Memory &to, size_t bytes, unsigned value,
            int value_bytes = 1);
Call launch_asked(Call call, const Stream &stream, Kernel kernel, Shape shape,
                  const char *kind = "kernel");
Call launched(const Bench &bench, Call call, const Stream &stream, Kernel kernel, Shape shape,
              const char *kind = "kernel");
Call recorded(Call call, const Stream &stream);
Call waited_for_record(Call call, const char *kind, int rank, Call record);

/* Each makes one call, and says so. */
Stream new_stream();
void wait_for(const Stream &stream);
Call launch_graph(cudaGraphExec_t graph, const Stream &stream);

cudaGraphExec_t end_capture(const Stream &stream);

void open_log(const std::string &path);
void log_step(const char *name);

/* The steps. Each leaves the GPU idle. */
void allocations(Bench &bench);
void driver_allocations(Bench &bench);
void virtual_memory(Bench &bench);
void copies(Bench &bench);
void shaped_copies(Bench &bench);
void driver_copies(Bench &bench);
void batch_copies(Bench &bench);
void memsets(Bench &bench);
void per_thread(Bench &bench);
void ipc(Bench &bench);
void ipc_held(Bench &bench);
void ipc_twice(Bench &bench);
void ipc_freed_early(Bench &bench);

#endif
