#include "cli/built_for.h"

#include <mpi.h>
#if RANKTRACE_HAVE_CUPTI
#include <cupti_version.h>
#endif

#define QUOTED(word) #word
#define TEXT(macro) QUOTED(macro)

const struct built_for built_for = {
#if defined(OPEN_MPI)
    .open_mpi = true,
    .mpi = "Open MPI " TEXT(OMPI_MAJOR_VERSION.OMPI_MINOR_VERSION.OMPI_RELEASE_VERSION),
#elif defined(MPICH_VERSION)
    .mpi = "MPICH " MPICH_VERSION,
#else
    .mpi = "MPICH or a relative",
#endif
#if RANKTRACE_HAVE_CUPTI
    .cupti = "version " TEXT(CUPTI_API_VERSION) ", of CUDA " RANKTRACE_CUDA_VERSION,
#else
    .cupti = "none; GPU work is not recorded",
#endif
    .hdf5 = RANKTRACE_HDF5_VERSION,
};
