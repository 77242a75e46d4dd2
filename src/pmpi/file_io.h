/* Records MPI-IO, right after the call has succeeded. Any thread. */
#ifndef RANKTRACE_PMPI_FILE_IO_H
#define RANKTRACE_PMPI_FILE_IO_H

#include "pmpi/library.h"

void record_file(MPI_Comm comm, MPI_File file, const char *name, size_t length);

/* A read may end at the end of the file, so its size is the status's: RECORD_UNKNOWN until then. */
void record_io(MPI_File file, int64_t written, int64_t read);

void record_split_end(MPI_File file, const MPI_Status *status);

#endif
