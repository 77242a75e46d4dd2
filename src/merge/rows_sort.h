/* Sorts rows in bounded memory. */
#ifndef RANKTRACE_MERGE_ROWS_SORT_H
#define RANKTRACE_MERGE_ROWS_SORT_H

#include "merge/rows.h"

enum { SORT_RUN_ROWS = 1 << 17 };

/* Sorts the rows from `first` on by the int64_t at `key_offset`. Equal rows keep their order. Rows
 * that are in order already, as most are, are only read. */
void rows_sort(struct rows *rows, int64_t first, size_t key_offset);

#endif
