/* Sums PC samples into their rows. */
#ifndef RANKTRACE_MERGE_SAMPLE_ROWS_H
#define RANKTRACE_MERGE_SAMPLE_ROWS_H

#include "merge/conversion.h"

/* All zeros to begin with. */
struct sample_rows {
    struct dictionary samples, samplers; /* numbered as this rank's rows of their tables */
};

/* False if the record is of another kind. */
bool sample_rows_take(struct conversion *conversion, struct sample_rows *seen,
                      const struct record *record);

void sample_rows_end(struct sample_rows *seen);

#endif
