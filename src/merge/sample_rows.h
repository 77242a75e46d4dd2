/* Sums PC samples into their rows, and gives each its source line and its launch. */
#ifndef RANKTRACE_MERGE_SAMPLE_ROWS_H
#define RANKTRACE_MERGE_SAMPLE_ROWS_H

#include "merge/conversion.h"
#include "merge/cubin_rows.h"

#define SAMPLE_NO_LAUNCH INT64_MIN

/* The rows that samples are still being added to. */
struct open_samples {
    struct dictionary keys;
    struct longs rows;
};

/* All zeros to begin with. */
struct sample_rows {
    struct dictionary instructions;
    struct open_samples continuous, of_launch;
    int64_t launch;
    struct dictionary samplers; /* numbered as this rank's rows of their table */
    struct dictionary gaps;
    struct longs gap_rows; /* of /losses */
    struct cubin_rows cubins;
};

/* `launch` is an unwrapped correlation id, or SAMPLE_NO_LAUNCH. It stands in the row's `call` until
 * the caller replaces it. */
void sample_rows_add(struct conversion *conversion, struct sample_rows *seen,
                     const struct pc_sample_record *sample, int64_t launch);

/* The other records of sampling. False if it is of another kind. */
bool sample_rows_take(struct conversion *conversion, struct sample_rows *seen,
                      const struct record *record);

/* Finds the lines, sorts the rows, and frees the state. */
void sample_rows_end(struct conversion *conversion, struct sample_rows *seen);

#endif
