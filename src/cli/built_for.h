/* The MPI, CUPTI and HDF5 whose headers this ranktrace was compiled with. */
#ifndef RANKTRACE_CLI_BUILT_FOR_H
#define RANKTRACE_CLI_BUILT_FOR_H

#include <stdbool.h>

extern const struct built_for {
    bool open_mpi; /* else MPICH or a relative */
    const char *mpi, *cupti, *hdf5;
} built_for;

#endif
