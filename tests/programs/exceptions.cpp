/* Throws C++ exceptions: between MPI calls, out of an MPI call, and after MPI_Finalize. */
#include <mpi.h>

#include <cstdio>
#include <stdexcept>

namespace solver
{
struct Guard {
    ~Guard()
    {
        MPI_Barrier(MPI_COMM_SELF);
    }
};

void step(int)
{
    Guard guard;
    throw std::runtime_error("between calls");
}
} // namespace solver

static void throw_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("out of a call");
}

template <typename Work> static void report(Work work)
{
    try {
        work();
    } catch (const std::exception &error) {
        std::printf("caught: %s\n", error.what());
    }
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    report([] { solver::step(1); });
    report([] { MPI_Send(nullptr, 0, MPI_BYTE, 99, 0, MPI_COMM_WORLD); });
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    report([] { throw std::logic_error("after the end"); });
}
