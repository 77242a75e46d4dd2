/* Cuts the tables into the file's chunks and compresses them, each member its own. A chunk that
 * straddles members is assembled by the one that has its first row. */
#ifndef RANKTRACE_MERGE_CHUNKS_H
#define RANKTRACE_MERGE_CHUNKS_H

#include "merge/delivery.h"
#include "merge/numbering.h"

/* A chunk of calls fits the 1 MiB that HDF5 caches for a reader, and one of kernels is 2.25 MiB. */
enum { CHUNK_ROWS = 1 << 14 };

/* All members enter (tree.h). Orders everything that the file holds. */
void chunks_deliver(const struct link *link, struct share *share, const struct numbering *numbering,
                    bool complete, struct delivery *delivery);

#endif
