/* Writes down which process this is. The spool must be open. One thread at a time. */
#ifndef RANKTRACE_LIFECYCLE_DESCRIPTION_H
#define RANKTRACE_LIFECYCLE_DESCRIPTION_H

#include "core/options.h"
#include "lifecycle/role.h"

/* Its names, its command line, the user's metadata, and what joining it without MPI will need. */
void describe_process(const struct options *options, const struct role *role);

/* After that. */
void describe_mpi_library(const char *version);

#endif
