/* The least that tracing an MPI call can cost: two counter reads and one 24-byte store into warm
 * memory. Preloaded into bench_mpi. */
#include <mpi.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#include "core/clock.h"

enum { RING_RECORDS = 4096, MOST_THREADS = 64 };
enum call { IRECV, ISEND, WAITALL };

/* Volatile, because nothing reads the records and the compiler would drop the stores. */
static _Thread_local volatile struct {
    int64_t start, end, call;
} ring[RING_RECORDS];
static _Thread_local unsigned long calls;

/* Each thread's `calls`. The workload's threads outlast MPI_Finalize. */
static unsigned long *counts[MOST_THREADS];
static atomic_int threads;

static inline int record(enum call call, int64_t start, int result)
{
    if (__builtin_expect(!calls, 0))
        counts[threads++] = &calls;
    unsigned long slot = calls++ % RING_RECORDS;
    ring[slot].end = clock_processor_counter();
    ring[slot].start = start;
    ring[slot].call = call;
    return result;
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    int64_t start = clock_processor_counter();
    return record(IRECV, start, PMPI_Irecv(buf, count, datatype, source, tag, comm, request));
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    int64_t start = clock_processor_counter();
    return record(ISEND, start, PMPI_Isend(buf, count, datatype, dest, tag, comm, request));
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status array_of_statuses[])
{
    int64_t start = clock_processor_counter();
    return record(WAITALL, start, PMPI_Waitall(count, array_of_requests, array_of_statuses));
}

int MPI_Finalize(void)
{
    unsigned long all = 0;
    for (int i = 0; i < threads; i++)
        all += *counts[i];
    printf("floor calls: %lu\n", all);
    fflush(stdout);
    return PMPI_Finalize();
}
