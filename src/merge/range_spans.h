/* Gives each range of a rank the span of the GPU work that was launched inside it. For n launches
 * and ranges it takes n log n time, and memory only for the ranges that are open at once. */
#ifndef RANKTRACE_MERGE_RANGE_SPANS_H
#define RANKTRACE_MERGE_RANGE_SPANS_H

#include "merge/conversion.h"

/* On entry a range's gpu_start and gpu_end are the numbers of rows that cuda/calls had when it
 * began and when it ended. The rank's GPU work must be tied to its calls. */
void range_spans_fill(struct conversion *conversion);

#endif
