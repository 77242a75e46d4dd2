/* An MPI call under a template, a lambda, a virtual function and an exception. */
#include <mpi.h>

#include <stdexcept>

namespace solver
{
struct Step {
    virtual void run(int levels) = 0;
    virtual ~Step() = default;
};

template <typename T> inline __attribute__((always_inline)) void total(T &value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // at: total
}

struct Smooth : Step {
    __attribute__((noinline)) void run(int levels) override
    {
        auto reduce = [&]() __attribute__((noinline))
        {
            total(levels); // at: lambda
        };
        reduce(); // at: run
        throw std::runtime_error("diverged");
    }
};

struct Guard {
    __attribute__((noinline)) ~Guard()
    {
        MPI_Barrier(MPI_COMM_WORLD);
    }
};

__attribute__((noinline)) void advance(Step &step)
{
    Guard guard;
    step.run(2); // at: advance
}
} // namespace solver

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    try {
        solver::Smooth step;
        solver::advance(step); // at: main
    } catch (const std::runtime_error &) {
        return MPI_Finalize();
    }
    return 3;
}
