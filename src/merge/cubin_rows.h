/* Puts the cubins of a spool into /gpu/cubins and /gpu/cubin_words, and leaves the job one copy of
 * each. They are rows so that they spill to disk, and are compressed by the member that has them.
 */
#ifndef RANKTRACE_MERGE_CUBIN_ROWS_H
#define RANKTRACE_MERGE_CUBIN_ROWS_H

#include "merge/numbering.h"
#include "merge/record_reader.h"

/* One rank's. All zeros to begin with. */
struct cubin_rows {
    struct cubin_part_record arriving;
    struct bytes bytes;
    struct dictionary crcs;
    struct ids rows; /* the share's, for each CRC */
};

void cubin_rows_take(struct share *share, struct cubin_rows *cubins, const struct record *part);

/* The share's row, or -1. */
int32_t cubin_rows_find(const struct cubin_rows *cubins, int64_t crc);
void cubin_rows_free(struct cubin_rows *cubins);

/* Replaces the contents of `into`. */
bool cubin_rows_read(struct share *share, int32_t row, struct bytes *into);

/* All members enter (tree.h), before numbering_agree. The first member that has a cubin keeps it.
 */
void cubin_rows_agree(const struct link *link, struct share *share, struct numbering *numbering);

#endif
