/* The log of `everything`, and the rows that its calls must have. */
#include "everything.cuh"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

static FILE *log_file;
static const char *step = "";
static int lines;

Json::Json(std::initializer_list<Field> fields)
{
    for (const Field &field : fields)
        text +=
            (text.empty() ? "\"" : ", \"") + std::string(field.name) + "\": " + field.value.text;
    text = '{' + text + '}';
}

Json either(const Json &one, const Json &other)
{
    Json list = one;
    list.text = '[' + one.text + ", " + other.text + ']';
    return list;
}

static void print(const Json &line)
{
    fprintf(log_file, "%s\n", line.text.c_str());
    fflush(log_file);
}

void open_log(const std::string &path)
{
    log_file = fopen(path.c_str(), "w");
    if (!log_file) {
        perror(path.c_str());
        exit(2);
    }
    print({{"pid", getpid()}, {"runtime", CUDART_VERSION}});
}

void log_step(const char *name)
{
    step = name;
}

void *driver_function(const char *name)
{
    static void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver ? dlsym(driver, name) : nullptr;
}

static Call log_call(const char *name, const char *result, bool as_planned)
{
    if (!as_planned)
        fprintf(stderr, "skipped in %s: %s gave %s\n", step, name, result);
    print({{"line", lines},
           {"call", name},
           {"result", result},
           {"step", step},
           {"as_planned", as_planned}});
    return {lines++, as_planned};
}

Call logged(const char *name, cudaError_t result, bool should_fail)
{
    cudaGetLastError();
    return log_call(name, cudaGetErrorName(result), (result != cudaSuccess) == should_fail);
}

Call logged(const char *name, CUresult result, bool should_fail)
{
    const char *text = "no driver";
    call_driver(ENTRY(cuGetErrorName), result, &text);
    return log_call(name, text ? text : "", (result != CUDA_SUCCESS) == should_fail);
}

Json Call::reference() const
{
    return {{"line", line}};
}

Call Call::gives(const char *table, const Json &row, int index) const
{
    if (as_planned)
        print({{"line", line}, {"table", table}, {"index", index}, {"row", row}});
    return *this;
}

Memory allocated(Call call, const char *kind, const void *address, size_t bytes, unsigned flags)
{
    call.gives("cuda/allocations", {{"kind", kind},
                                    {"address", address},
                                    {"bytes", bytes},
                                    {"flags", flags},
                                    {"captured", 0}});
    bool is_plain = !strcmp(kind, "pinned") || !strcmp(kind, "managed") || !strcmp(kind, "array");
    return {(char *)address, {{"call", call.reference()}}, is_plain ? kind : "device"};
}

void freed(Call call, const Memory &memory)
{
    call.gives("cuda/frees", {{"address", memory.number()}, {"allocation", memory.allocation}});
    call.gives("cuda/frees", {{"allocation", {{"freed", call.reference()}, {"state", "freed"}}}});
}

Call copy_asked(Call call, const Stream &stream, const Json &kind, const Memory &to,
                const Memory &from, size_t bytes, int index)
{
    return call.gives("cuda/copies",
                      {{"stream", stream.row},
                       {"captured", 0},
                       {"kind", kind},
                       {"source", from.number()},
                       {"destination", to.number()},
                       {"bytes", bytes},
                       {"source_allocation", from.allocation},
                       {"destination_allocation", to.allocation},
                       {"source_owner", -1},
                       {"destination_owner", -1}},
                      index);
}

static std::string side_of(const Memory &memory)
{
    bool is_host = !strcmp(memory.kind, "pinned") || !strcmp(memory.kind, "pageable");
    return is_host ? "host" : memory.kind;
}

/* A call that names an array may say so, or only name the side that it is on. */
Call copied(Call call, const Stream &stream, const char *kind, const Memory &to, const Memory &from,
            size_t bytes)
{
    std::string done = side_of(from) + "_to_" + side_of(to);
    bool has_array = done.find("array") != std::string::npos;
    return copy_asked(call, stream, has_array ? either(kind, done.c_str()) : Json(kind), to, from,
                      bytes)
        .gives("gpu/copies", {{"stream", stream.row},
                              {"kind", done.c_str()},
                              {"bytes", bytes},
                              {"source_memory", from.kind},
                              {"destination_memory", to.kind},
                              {"source_owner", -1},
                              {"destination_owner", -1},
                              {"graph", 0},
                              {"origin", -1}});
}

Call fill_asked(Call call, const Stream &stream, const Memory &to, size_t bytes, unsigned value,
                int value_bytes)
{
    return call.gives("cuda/memsets", {{"stream", stream.row},
                                       {"captured", 0},
                                       {"destination", to.number()},
                                       {"bytes", bytes},
                                       {"value", value},
                                       {"value_bytes", value_bytes},
                                       {"allocation", to.allocation}});
}

Call filled(Call call, const Stream &stream, const Memory &to, size_t bytes, unsigned value,
            int value_bytes)
{
    return fill_asked(call, stream, to, bytes, value, value_bytes)
        .gives("gpu/memsets", {{"stream", stream.row},
                               {"bytes", bytes},
                               {"value", value},
                               {"memory", to.kind},
                               {"graph", 0},
                               {"origin", -1}});
}

static Json shape_row(const Stream &stream, Kernel kernel, Shape shape)
{
    unsigned has_cluster = shape.cluster ? 1 : 0;
    return {{"stream", stream.row},
            {"name", kernel.name},
            {"grid_x", shape.grid.x},
            {"grid_y", shape.grid.y},
            {"grid_z", shape.grid.z},
            {"block_x", shape.block.x},
            {"block_y", shape.block.y},
            {"block_z", shape.block.z},
            {"dynamic_shared_bytes", shape.shared},
            {"cluster_x", shape.cluster},
            {"cluster_y", has_cluster},
            {"cluster_z", has_cluster}};
}

Call launch_asked(Call call, const Stream &stream, Kernel kernel, Shape shape, const char *kind)
{
    return call.gives("cuda/launches", shape_row(stream, kernel, shape))
        .gives("cuda/launches", {{"kind", kind}, {"captured", 0}});
}

/* The runtime's answer about occupancy takes no account of clusters. */
Call launched(const Bench &bench, Call call, const Stream &stream, Kernel kernel, Shape shape,
              const char *kind)
{
    launch_asked(call, stream, kernel, shape, kind)
        .gives("gpu/kernels", shape_row(stream, kernel, shape))
        .gives("gpu/kernels", {{"graph", 0}, {"node", 0}, {"origin", -1}});
    cudaFuncAttributes attributes = {};
    if (RUNTIME(cudaFuncGetAttributes, &attributes, kernel.function))
        call.gives("gpu/kernels", {{"static_shared_bytes", attributes.sharedSizeBytes}});
    int threads = (int)(shape.block.x * shape.block.y * shape.block.z);
    int blocks = 0;
    if (!shape.cluster && logged("cudaOccupancyMaxActiveBlocksPerMultiprocessor",
                                 cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                                     &blocks, kernel.function, threads, shape.shared))) {
        int warps = blocks * ((threads + 31) / 32);
        call.gives("gpu/kernels",
                   {{"blocks_per_sm", blocks},
                    {"occupancy", 32.0 * warps / bench.gpu.maxThreadsPerMultiProcessor}});
    }
    return call;
}

Call recorded(Call call, const Stream &stream)
{
    return call.gives("cuda/event_records", {{"stream", stream.row}, {"captured", 0}});
}

/* All ranks make the same calls, so a line has the same number on each. */
Call waited_for_record(Call call, const char *kind, int rank, Call record)
{
    return call.gives("cuda/waits", {{"kind", kind},
                                     {"recorded_by", rank},
                                     {"record", {{"rank", rank}, {"call", record.reference()}}}});
}

Stream new_stream()
{
    cudaStream_t stream = nullptr;
    Call made = RUNTIME(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
    made.gives("gpu/streams", {{"flags", 1}, {"priority", 0}, {"role", ""}});
    return {stream, {{"created", made.reference()}}};
}

void wait_for(const Stream &stream)
{
    RUNTIME(cudaStreamSynchronize, stream.handle)
        .gives("cuda/waits", {{"kind", "stream"},
                              {"stream", stream.row},
                              {"event", -1},
                              {"record", -1},
                              {"recorded_by", -1}});
}

Call launch_graph(cudaGraphExec_t graph, const Stream &stream)
{
    return RUNTIME(cudaGraphLaunch, graph, stream.handle)
        .gives("cuda/launches",
               {{"kind", "graph"}, {"name", ""}, {"stream", stream.row}, {"captured", 0}});
}

cudaGraphExec_t end_capture(const Stream &stream)
{
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    if (RUNTIME(cudaStreamEndCapture, stream.handle, &graph)) {
        RUNTIME(cudaGraphInstantiate, &runnable, graph, 0);
        RUNTIME(cudaGraphDestroy, graph);
    }
    return runnable;
}
