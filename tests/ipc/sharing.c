/* Generated CUDA IPC for the mock CUPTI: sharing REPEATS. Each rank opens the handles of the rank
 * to its left. test_sharing.py says what a trace of it must hold. */
#include "script.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What becomes of each of a rank's allocations. */
enum { CLOSED, HELD, FREED_EARLY, WITH_CONTEXT, ALLOCATIONS, EVENT = ALLOCATIONS };

static int rank;
static int ranks;

static uintptr_t own(int which)
{
    return (uintptr_t)(which + 1) << 32;
}

static uintptr_t theirs(int which)
{
    return (uintptr_t)(which + 100) << 32;
}

static void fill_handle(void *handle, int exporter, int which)
{
    memset(handle, 0, CU_IPC_HANDLE_SIZE);
    memcpy(handle, (int[]){exporter, which}, 2 * sizeof(int));
}

/* The pause puts what follows well beyond the clocks' errors. */
static void take_turns(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(20000);
}

static void share_memory(void)
{
    cudaIpcMemHandle_t handle;
    for (int which = 0; which < ALLOCATIONS; which++) {
        void *memory = (void *)own(which);
        fill_handle(&handle, rank, which);
        RUNTIME(cudaMalloc_v3020, &memory, MOCK_SHARED_BYTES);
        RUNTIME(cudaIpcGetMemHandle_v4010, &handle, memory);
    }
    take_turns();
    for (int which = 0; which < ALLOCATIONS; which++) {
        void *memory = (void *)theirs(which);
        fill_handle(&handle, (rank + ranks - 1) % ranks, which);
        mock_use_context(which == WITH_CONTEXT ? 3 : 1);
        RUNTIME(cudaIpcOpenMemHandle_v4010, &memory, handle, 1);
    }
    mock_use_context(1);
}

static void copy(CUstream stream)
{
    mock_memcpy(own(CLOSED), theirs(CLOSED) + 64, 100, stream);
    mock_memcpy(theirs(HELD), own(HELD), 200, stream);
    mock_memcpy(own(HELD), own(CLOSED), 300, stream);
    mock_begin_capture(stream);
    mock_memcpy(theirs(HELD), theirs(CLOSED), 400, stream);
    struct mock_graph graph = mock_end_capture();
    mock_launch_graph(&graph, stream);
}

/* For two rounds the exporter records and the importer waits, and in the third they swap. */
static void share_an_event(CUstream stream, int repeats)
{
    cudaEvent_t exported = (cudaEvent_t)own(EVENT);
    cudaEvent_t opened = (cudaEvent_t)theirs(EVENT);
    cudaIpcEventHandle_t handle;
    fill_handle(&handle, rank, EVENT);
    RUNTIME(cudaEventCreateWithFlags_v3020, &exported, cudaEventInterprocess);
    RUNTIME(cudaIpcGetEventHandle_v4010, &handle, exported);
    take_turns();
    fill_handle(&handle, (rank + ranks - 1) % ranks, EVENT);
    RUNTIME(cudaIpcOpenEventHandle_v4010, &opened, handle);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < repeats; i++)
            RUNTIME(cudaEventRecord_v3020, round < 2 ? exported : opened, stream);
        take_turns();
        for (int i = 0; i < repeats; i++)
            RUNTIME(cudaStreamWaitEvent_v3020, stream, round < 2 ? opened : exported, 0);
        take_turns();
    }
    RUNTIME(cudaEventDestroy_v3020, opened);
}

static void give_memory_up(void)
{
    RUNTIME(cudaIpcCloseMemHandle_v4010, (void *)theirs(CLOSED));
    struct mock_call call = ENTER(DRIVER, cuCtxDestroy_v2, mock_context(3));
    mock_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, mock_context(3), NULL, 0, 0);
    mock_exit(call, 0);
    take_turns();
    for (int which = 0; which < ALLOCATIONS; which++)
        if (which != HELD)
            RUNTIME(cudaFree_v3020, (void *)own(which));
    take_turns();
    RUNTIME(cudaIpcCloseMemHandle_v4010, (void *)theirs(FREED_EARLY));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    CUstream stream = mock_stream(1, 20);
    share_memory();
    copy(stream);
    share_an_event(stream, argc > 1 ? atoi(argv[1]) : 1);
    give_memory_up();
    MPI_Finalize();
}
