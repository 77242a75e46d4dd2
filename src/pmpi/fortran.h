/* Fortran's entries into MPI, and the C values of its arguments. Any thread.
 *
 * Open MPI's Fortran layer calls only PMPI_, so C wrappers see nothing of it. MPICH's calls MPI_ in
 * part; those calls come from library code inside a recorded call, and so are not recorded again.
 */
#ifndef RANKTRACE_PMPI_FORTRAN_H
#define RANKTRACE_PMPI_FORTRAN_H

#include "pmpi/library.h"

#include <stdatomic.h>

struct fortran_entry {
    const char *symbol;
    bool modern;      /* of mpi_f08 */
    bool descriptors; /* its buffers come as array descriptors */
    _Atomic(void *) real;
};

#define FORTRAN_ENTRY(name)                                                                        \
    {                                                                                              \
        .symbol = (name)                                                                           \
    }

void *fortran_find_real(struct fortran_entry *entry);

/* The profiling entry, or a function that says that there is none. Comes before all else here. */
static inline void *fortran_real(struct fortran_entry *entry)
{
    void *real = atomic_load_explicit(&entry->real, memory_order_acquire);
    return real ? real : fortran_find_real(entry);
}

/* In mpi_f08 `ierror` is optional. */
#define KEEP_ERROR(ierror)                                                                         \
    MPI_Fint own_error = MPI_SUCCESS;                                                              \
    (ierror) = (ierror) ? (ierror) : &own_error

/* Fortran's MPI_IN_PLACE and MPI_STATUS_IGNORE are addresses private to the library. */
const void *fortran_buffer(const struct fortran_entry *entry, const void *buffer);
bool fortran_ignores(const void *status);

/* Without the blanks that pad it. */
size_t fortran_length(const char *text, size_t length);

#ifdef OPEN_MPI
#define FORTRAN_HANDLE(type, converter, handle) pmpi.converter(handle)
#else
#define FORTRAN_HANDLE(type, converter, handle) ((type)(handle))
#endif
#define fortran_comm(handle) FORTRAN_HANDLE(MPI_Comm, Comm_f2c, handle)
#define fortran_datatype(handle) FORTRAN_HANDLE(MPI_Datatype, Type_f2c, handle)
#define fortran_info(handle) FORTRAN_HANDLE(MPI_Info, Info_f2c, handle)
#define fortran_message(handle) FORTRAN_HANDLE(MPI_Message, Message_f2c, handle)
#define fortran_op(handle) FORTRAN_HANDLE(MPI_Op, Op_f2c, handle)
#define fortran_request(handle) FORTRAN_HANDLE(MPI_Request, Request_f2c, handle)
#define fortran_win(handle) FORTRAN_HANDLE(MPI_Win, Win_f2c, handle)
#define fortran_file(handle) pmpi.File_f2c(handle)

#endif
