/* The host memory that CUPTI writes activity records into: a pool with a cap. Any thread; its lock
 * is never held while CUPTI is called. */
#ifndef RANKTRACE_CUPTI_BUFFERS_H
#define RANKTRACE_CUPTI_BUFFERS_H

#include "cupti/vendor.h"

/* For each start of the records. */
void buffers_set_cap(int64_t bytes);

/* CUPTI's request callback. A buffer is all zeros. At a firm cap it is one that no record fits in,
 * so CUPTI drops records and counts them; a null buffer would crash some versions. Any other is
 * an allocation of its own, since a profiler that takes CUPTI's records over may free it. */
void CUPTIAPI buffers_lend(uint8_t **buffer, size_t *size, size_t *max_records);

/* Until then the cap gives way. While CUPTI records its overhead, each request for a buffer is
 * itself a record, and the process crashes if that one finds no room. */
void buffers_make_cap_firm(void);
bool buffers_cap_gave_way(void);

/* `size` is what it was lent with. */
void buffers_take_back(uint8_t *buffer, size_t size, size_t used);

/* Those that a released CUPTI held never come back. */
void buffers_write_off(void);

/* How many CUPTI holds. After a flush these are the ones with unfinished work. */
int buffers_lent(void);

/* Whether CUPTI holds one, and the pool has not run low. */
bool buffers_are_calm(void);

/* Whether half of the pool has been in use since this was last asked. */
bool buffers_ran_low(void);

#endif
