/* Stands in for the three calls of mpi_workload.c, and moves no data. Threads contend inside a real
 * MPI for far longer than a tracer takes; these share nothing, so whatever threads cost here is the
 * tracer's own. As in Open MPI, all sends that complete at once have one handle. */
#include <mpi.h>
#include <stdint.h>

static int sent;
static _Thread_local int received __attribute__((tls_model("initial-exec")));

int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    (void)buf, (void)count, (void)datatype, (void)source, (void)tag, (void)comm;
    *request = (MPI_Request)(intptr_t)&received;
    return MPI_SUCCESS;
}

int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    (void)buf, (void)count, (void)datatype, (void)dest, (void)tag, (void)comm;
    *request = (MPI_Request)(intptr_t)&sent;
    return MPI_SUCCESS;
}

int PMPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status array_of_statuses[])
{
    (void)array_of_statuses;
    for (int i = 0; i < count; i++)
        array_of_requests[i] = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

__typeof__(PMPI_Irecv) MPI_Irecv __attribute__((alias("PMPI_Irecv")));
__typeof__(PMPI_Isend) MPI_Isend __attribute__((alias("PMPI_Isend")));
__typeof__(PMPI_Waitall) MPI_Waitall __attribute__((alias("PMPI_Waitall")));
