/* Decodes a buffer of CUPTI's activity records into the lane of the calling thread, and counts what
 * cannot be stored. */
#ifndef RANKTRACE_CUPTI_ACTIVITY_RECORDS_H
#define RANKTRACE_CUPTI_ACTIVITY_RECORDS_H

#include "core/losses.h"

struct decoded {
    int64_t kernels; /* of windows and outside graphs, stored or counted as lost */
    bool any_wanted;
};

/* Leaves out what lies outside the windows. `since` is when recording began, and `untimed` the
 * cause of the loss of work without times. */
struct decoded activity_records_decode(uint8_t *buffer, size_t used, int64_t since,
                                       enum loss_cause untimed);

#endif
