/* Decodes a buffer of CUPTI's activity records into the lane of the calling thread, and counts what
 * cannot be stored. */
#ifndef RANKTRACE_CUPTI_ACTIVITY_RECORDS_H
#define RANKTRACE_CUPTI_ACTIVITY_RECORDS_H

#include "core/losses.h"

/* `since` is when CUPTI was started, and `untimed` the cause to give for work without times. Gives
 * the number of kernels outside graphs that were stored or counted as lost. */
int64_t activity_records_decode(uint8_t *buffer, size_t used, int64_t since,
                                enum loss_cause untimed);

#endif
