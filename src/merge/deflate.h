/* Makes the zlib stream (RFC 1950) of a shuffled chunk, as HDF5's deflate filter would. It knows
 * the planes, which a library cannot: the constant ones cost no time, and each of the others gets
 * the codes that suit it. */
#ifndef RANKTRACE_MERGE_DEFLATE_H
#define RANKTRACE_MERGE_DEFLATE_H

#include "core/array.h"
#include "merge/planes.h"

/* The most rows of a chunk. */
enum { DEFLATE_MAX_ROWS = 1 << 14 };

/* Replaces the contents of `out`. Running out of memory is a failure (failure.h). */
void deflate_planes(const struct planes *planes, struct bytes *out);

#endif
