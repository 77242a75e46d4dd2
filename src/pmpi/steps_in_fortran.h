/* How the steps of functions.txt read the arguments of a Fortran call; steps_in_c.h says what each
 * macro is for. Both libraries lay a Fortran status out as a C one. */
#ifndef RANKTRACE_PMPI_STEPS_IN_FORTRAN_H
#define RANKTRACE_PMPI_STEPS_IN_FORTRAN_H

#include "pmpi/fortran.h"
#include "pmpi/steps.h"

#define LANGUAGE (entry->modern ? LANGUAGE_F08 : LANGUAGE_FORTRAN)
#define TYPES_FIELD fortran_types
#define IS_IGNORED(status) fortran_ignores(status)

#define REQUEST_AT(place) HANDLE(fortran_request(*(place)))
#define NEW_REQUEST_AT(place) awaiting_fortran_request(*(place), REQUEST_AT(place))
#define MESSAGE_AT(place) HANDLE(fortran_message(*(place)))
#define COMM_AT(place) fortran_comm(*(place))
#define WIN_AT(place) fortran_win(*(place))
#define FILE_AT(place) fortran_file(*(place))

#define LENGTH_OF(text) fortran_length(text, text##_length)

#endif
