/* The MPI library that the program has loaded. Nothing of ours links it: that would replace the MPI
 * that a Python module was going to load, and leaving its symbols undefined would kill preloaded
 * shells. So its functions and predefined handles are reached through `pmpi`. */
#ifndef RANKTRACE_PMPI_LIBRARY_H
#define RANKTRACE_PMPI_LIBRARY_H

#include "mpi_functions.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(OPEN_MPI) && !defined(MPICH_VERSION)
#error "ranktrace knows the statuses of Open MPI, and of MPICH and its relatives"
#endif

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
struct pmpi {
#define F(name) __typeof__(PMPI_##name) *name;
    MPI_FUNCTIONS(F)
#undef F
    MPI_Comm world, self, comm_null;
    MPI_Request request_null;
    MPI_Info info_null;
    MPI_Datatype byte;
    MPI_Op no_op;
    MPI_Errhandler errors_return;
};
#pragma GCC diagnostic pop

extern struct pmpi pmpi;

/* Fills `pmpi`, once there is an MPI library. Any thread. */
bool pmpi_bind(void);

/* After pmpi_bind: false, having said why, if this build cannot record that library. */
bool pmpi_recordable(void);

/* The first line of the library's description of itself. */
const char *pmpi_version(void);

/* Says that the program called a function that no library has, and gives an error code. */
int pmpi_missing(const char *name);

/* The real call and nothing else, with the parameter types of the function `like`. */
#define PMPI_FORWARD_AS(like, name, ...)                                                           \
    (pmpi_bind() && pmpi.name ? ((__typeof__(like) *)(void *)pmpi.name)(__VA_ARGS__)               \
                              : pmpi_missing(#name))
#define PMPI_FORWARD(name, ...) PMPI_FORWARD_AS(PMPI_##name, name, __VA_ARGS__)

/* A handle is a pointer in Open MPI and an int in MPICH. */
#define HANDLE(handle) ((int64_t)(intptr_t)(handle))
#define PLACE(pointer) ((int64_t)(intptr_t)(pointer))

/* A status is read directly. Its fields are part of each library's binary interface, and the
 * accessors would cost as much as the rest of the recording. */
static inline int64_t status_bytes(const MPI_Status *status)
{
#ifdef OPEN_MPI
    return (int64_t)status->_ucount;
#else
    uint64_t high = (unsigned)status->count_hi_and_cancelled >> 1;
    return (int64_t)(high << 32 | (unsigned)status->count_lo);
#endif
}

/* MPICH leaves the size of a truncated receive unset. */
static inline int64_t arrived_bytes(const MPI_Status *status, bool truncated)
{
    return truncated ? -1 : status_bytes(status);
}

static inline bool status_cancelled(const MPI_Status *status)
{
#ifdef OPEN_MPI
    return status->_cancelled;
#else
    return status->count_hi_and_cancelled & 1;
#endif
}

/* A type that goes with a count of 0 may be anything, so it is not looked at. */
static inline int64_t data_bytes(int64_t count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0)
        pmpi.Type_size_x(type, &size);
    return count * size;
}

#endif
