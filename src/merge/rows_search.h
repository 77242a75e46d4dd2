/* Finds rows by a column that they are sorted by. */
#ifndef RANKTRACE_MERGE_ROWS_SEARCH_H
#define RANKTRACE_MERGE_ROWS_SEARCH_H

#include "merge/rows.h"

/* Lookups mostly come in nearly the order of the rows, so each widens from the last result. */
struct rows_search {
    struct rows *rows; /* may be NULL */
    int64_t first;
    size_t key_offset; /* of an int64_t */
    int64_t near;
};

/* The first row from `first` on with a greater key, or the end. */
int64_t rows_search_above(struct rows_search *search, int64_t key);

/* The last row from `first` on that has this key, or -1. */
int64_t rows_search(struct rows_search *search, int64_t key);

#endif
