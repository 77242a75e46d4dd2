/* The host memory that CUPTI writes activity records into: a pool with a cap. Any thread; its lock
 * is never held while CUPTI is called. */
#ifndef RANKTRACE_CUPTI_BUFFERS_H
#define RANKTRACE_CUPTI_BUFFERS_H

#include "cupti/vendor.h"

void buffers_set_cap(int64_t bytes);

/* CUPTI's request callback. A buffer is all zeros. At the cap it is one that no record fits in, so
 * CUPTI drops records and counts them; a null buffer would crash some versions. */
void CUPTIAPI buffers_lend(uint8_t **buffer, size_t *size, size_t *max_records);

void buffers_take_back(uint8_t *buffer, size_t used);

/* How many CUPTI holds. After a flush these are the ones with unfinished work. */
int buffers_lent(void);

/* From a thread of the program, between CUDA calls. If the pool is running low, that thread
 * collects the finished records itself: better a pause than a loss. */
void buffers_relieve(void);

#endif
