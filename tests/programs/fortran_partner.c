/* The C half of a mixed program: it takes a request from Fortran, and gives it one. */
#include <mpi.h>

void wait_in_c(MPI_Fint *handle)
{
    MPI_Request request = MPI_Request_f2c(*handle);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    *handle = MPI_Request_c2f(request);
}

void receive_in_c(const MPI_Fint *comm, MPI_Fint *handle)
{
    static int in[16];
    MPI_Request request;
    MPI_Irecv(in, 16, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_Comm_f2c(*comm), &request);
    *handle = MPI_Request_c2f(request);
}
