/* The trace as an HDF5 file: the only code that knows HDF5. It places finished chunks and never
 * looks at a row. Errors are failures (failure.h). */
#ifndef RANKTRACE_MERGE_WRITER_TRACE_FILE_H
#define RANKTRACE_MERGE_WRITER_TRACE_FILE_H

#include "merge/writer_protocol.h"

#include <stdbool.h>

/* Carries out any order but ORDER_COMMIT. ORDER_BEGIN creates the file at `path`. */
void trace_file_obey(const char *path, const struct order *order, const void *data);

/* Fails unless every chunk of every table has been placed. */
bool trace_file_close(void);

#endif
