/* The steps of `everything` in which each rank opens the handles of the rank to its left. Whatever
 * fails, all ranks make the same MPI calls. */
#include "everything.cuh"

#include <mpi.h>
#include <unistd.h>

static int left_of(const Bench &b)
{
    return (b.rank + b.ranks - 1) % b.ranks;
}

static int right_of(const Bench &b)
{
    return (b.rank + 1) % b.ranks;
}

static size_t size_on(int rank)
{
    return (size_t)(rank + 1) * 2 * MIB;
}

template <typename Handle> static Handle from_left(const Bench &b, Handle handle)
{
    MPI_Sendrecv_replace(&handle, sizeof handle, MPI_BYTE, right_of(b), 0, left_of(b), 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return handle;
}

/* The pause puts what follows well beyond the clocks' errors. */
static void take_turns()
{
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(2000);
}

struct Exported {
    Memory memory;
    Call get;
    cudaIpcMemHandle_t left_handle;
};

static Exported export_memory(const Bench &b)
{
    void *address = nullptr;
    cudaIpcMemHandle_t handle = {};
    Call made = RUNTIME(cudaMalloc, &address, size_on(b.rank));
    Memory memory = allocated(made, "device", address, size_on(b.rank));
    Call get = RUNTIME(cudaIpcGetMemHandle, &handle, address)
                   .gives("cuda/ipc", {{"kind", "memory"},
                                       {"action", "get"},
                                       {"bytes", size_on(b.rank)},
                                       {"allocation", memory.allocation},
                                       {"event", -1}});
    return {memory, get, from_left(b, handle)};
}

static Call linked(const Bench &b, Call open, Call get, const char *kind, size_t bytes)
{
    return open.gives("cuda/ipc", {{"kind", kind}, {"action", "open"}, {"bytes", bytes}})
        .gives("cuda/ipc_links", {{"kind", kind},
                                  {"bytes", bytes},
                                  {"exporter", left_of(b)},
                                  {"export", {{"rank", left_of(b)}, {"call", get.reference()}}}});
}

struct Imported {
    Memory memory;
    Call open;
};

static Imported imported(const Bench &b, Call open, const Exported &own, const void *address)
{
    size_t bytes = size_on(left_of(b));
    Memory memory = allocated(open, "imported", address, bytes, cudaIpcMemLazyEnablePeerAccess);
    linked(b, open, own.get, "memory", bytes)
        .gives("cuda/ipc", {{"allocation", memory.allocation}});
    return {memory, open};
}

static Imported import_memory(const Bench &b, const Exported &own)
{
    void *address = nullptr;
    Call open =
        RUNTIME(cudaIpcOpenMemHandle, &address, own.left_handle, cudaIpcMemLazyEnablePeerAccess);
    return imported(b, open, own, address);
}

static Call close_handle(Call open, const Memory &memory, const char *state)
{
    Call close = RUNTIME(cudaIpcCloseMemHandle, memory.address);
    open.gives("cuda/ipc_links", {{"state", state}, {"close_call", close.reference()}});
    return close.gives("cuda/ipc", {{"kind", "memory"}, {"action", "close"}});
}

static void close_memory(const Imported &theirs, const char *state)
{
    freed(close_handle(theirs.open, theirs.memory, state), theirs.memory);
}

static Json owners(int source, int destination)
{
    return {{"source_owner", source}, {"destination_owner", destination}};
}

static void copy_owned(Bench &b, const Memory &to, const Memory &from, size_t bytes,
                       const Json &whose)
{
    copy_asked(RUNTIME(cudaMemcpyAsync, to.address, from.address, bytes, cudaMemcpyDefault,
                       b.stream.handle),
               b.stream, "default", to, from, bytes)
        .gives("cuda/copies", whose)
        .gives("gpu/copies", whose)
        .gives("gpu/copies", {{"bytes", bytes}});
}

static void copy_in_graph(Bench &b, const Memory &theirs)
{
    if (!RUNTIME(cudaStreamBeginCapture, b.stream.handle, cudaStreamCaptureModeGlobal))
        return;
    Call copy = copy_asked(RUNTIME(cudaMemcpyAsync, b.pinned.address, theirs.address, 2 * MIB,
                                   cudaMemcpyDeviceToHost, b.stream.handle),
                           b.stream, "device_to_host", b.pinned, theirs, 2 * MIB)
                    .gives("cuda/copies", {{"captured", 1}})
                    .gives("cuda/copies", owners(left_of(b), -1));
    cudaGraphExec_t graph = end_capture(b.stream);
    launch_graph(graph, b.stream)
        .gives("gpu/copies", {{"bytes", 2 * MIB}, {"origin", copy.reference()}})
        .gives("gpu/copies", owners(left_of(b), -1));
    wait_for(b.stream);
    RUNTIME(cudaGraphExecDestroy, graph);
}

/* The exporter records and the importer waits, twice; then the other way round. */
static void share_an_event(Bench &b)
{
    cudaEvent_t own = nullptr;
    cudaEvent_t theirs = nullptr;
    cudaIpcEventHandle_t handle = {};
    cudaStream_t stream = b.stream.handle;
    RUNTIME(cudaEventCreateWithFlags, &own, cudaEventInterprocess | cudaEventDisableTiming);
    Call get = RUNTIME(cudaIpcGetEventHandle, &handle, own)
                   .gives("cuda/ipc", {{"kind", "event"}, {"action", "get"}, {"allocation", -1}});
    handle = from_left(b, handle);
    Call open = linked(b, RUNTIME(cudaIpcOpenEventHandle, &theirs, handle), get, "event", 0);
    for (int round = 0; round < 2; round++) {
        Call record = recorded(RUNTIME(cudaEventRecord, own, stream), b.stream);
        take_turns();
        waited_for_record(RUNTIME(cudaStreamWaitEvent, stream, theirs, 0), "stream_for_event",
                          left_of(b), record);
        wait_for(b.stream);
        take_turns();
    }
    Call record = recorded(RUNTIME(cudaEventRecord, theirs, stream), b.stream);
    take_turns();
    waited_for_record(RUNTIME(cudaEventSynchronize, own), "event", right_of(b), record);
    wait_for(b.stream);
    take_turns();
    Call close = RUNTIME(cudaEventDestroy, theirs);
    close.gives("cuda/ipc", {{"kind", "event"}, {"action", "close"}});
    open.gives("cuda/ipc_links", {{"state", "closed"}, {"close_call", close.reference()}});
    take_turns();
    RUNTIME(cudaEventDestroy, own);
}

void ipc(Bench &b)
{
    Exported own = export_memory(b);
    Imported theirs = import_memory(b, own);
    copy_owned(b, b.device, theirs.memory + 4096, 7100, owners(left_of(b), -1));
    copy_owned(b, theirs.memory + MIB, b.pinned, 7200, owners(-1, left_of(b)));
    copy_owned(b, own.memory, b.device, 7300, owners(-1, -1));
    copy_in_graph(b, theirs.memory);
    share_an_event(b);
    close_memory(theirs, "closed");
    take_turns();
    freed(RUNTIME(cudaFree, own.memory.address), own.memory);
}

void ipc_held(Bench &b)
{
    Exported own = export_memory(b);
    CUipcMemHandle handle;
    CUdeviceptr address = 0;
    memcpy(&handle, &own.left_handle, sizeof handle);
    Call open = DRIVER(cuIpcOpenMemHandle, &address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    imported(b, open, own, (void *)address);
    open.gives("cuda/allocations", {{"state", "still held"}})
        .gives("cuda/ipc_links",
               {{"state", "still held"}, {"close_call", -1}, {"closed_at", -1}, {"freed_at", -1}});
    take_turns();
}

/* CUDA counts the opens of a handle, so the memory is still there after the first close. */
void ipc_twice(Bench &b)
{
    Exported own = export_memory(b);
    Imported first = import_memory(b, own);
    void *same = nullptr;
    Call again =
        RUNTIME(cudaIpcOpenMemHandle, &same, own.left_handle, cudaIpcMemLazyEnablePeerAccess);
    linked(b, again, own.get, "memory", size_on(left_of(b)))
        .gives("cuda/ipc", {{"allocation", first.memory.allocation}});
    if (again)
        close_handle(again, first.memory, "closed")
            .gives("cuda/frees", {{"address", same}, {"allocation", -1}});
    copy_owned(b, b.device, first.memory, 7400, owners(left_of(b), -1));
    wait_for(b.stream);
    close_memory(first, "closed");
    take_turns();
    freed(RUNTIME(cudaFree, own.memory.address), own.memory);
}

/* Nothing touches the memory after it is freed. */
void ipc_freed_early(Bench &b)
{
    Exported own = export_memory(b);
    Imported theirs = import_memory(b, own);
    take_turns();
    freed(RUNTIME(cudaFree, own.memory.address), own.memory);
    take_turns();
    usleep(200000); /* longer than the clock's error on a busy machine */
    close_memory(theirs, "freed while imported");
    take_turns();
}
