/* When a rank did not record CUDA calls or GPU work, for rows that rest on having seen them all. */
#ifndef RANKTRACE_MERGE_CUDA_PAUSES_H
#define RANKTRACE_MERGE_CUDA_PAUSES_H

#include "merge/conversion.h"

/* While the rank is converted: the first moment from `since` on at which one of the parts
 * (core/switches.h) was off, or INT64_MAX. */
int64_t pause_from(const struct conversion *conversion, unsigned parts, int64_t since);

/* Once its windows are rows: adds the moments at which it stopped recording CUDA calls, in order.
 */
void pauses_of_cuda(struct share *share, int32_t rank, struct longs *starts);

#endif
