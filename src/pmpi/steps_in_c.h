/* How the steps of functions.txt read the arguments of a C call. */
#ifndef RANKTRACE_PMPI_STEPS_IN_C_H
#define RANKTRACE_PMPI_STEPS_IN_C_H

#include "pmpi/steps.h"

#define LANGUAGE LANGUAGE_C
#define TYPES_FIELD types

/* Both libraries have one value for MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE. */
#define IS_IGNORED(status) ((status) == MPI_STATUS_IGNORE)

/* The handle in one of the program's variables. Some are read before MPI has checked the address.
 */
#define REQUEST_AT(place) ((place) ? HANDLE(*(place)) : 0)
#define NEW_REQUEST_AT(place) REQUEST_AT(place)
#define MESSAGE_AT(place) REQUEST_AT(place)
#define COMM_AT(place) ((place) ? *(place) : pmpi.comm_null)
#define WIN_AT(place) (*(place))
#define FILE_AT(place) (*(place))

#define LENGTH_OF(text) strlen(text)

#endif
