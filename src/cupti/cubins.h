/* Keeps the cubins that the program loads until it is known which of them have samples. CUPTI shows
 * a cubin only while it is being loaded, and a program may load hundreds of megabytes, so they wait
 * in a nameless file beside the spool. Any thread. Calls nothing of CUPTI's that takes a lock. */
#ifndef RANKTRACE_CUPTI_CUBINS_H
#define RANKTRACE_CUPTI_CUBINS_H

#include <stddef.h>
#include <stdint.h>

/* `limit` is the most bytes that may wait. */
void cubins_start(int64_t limit);

/* Gives the CRC by which samples name the cubin, whether or not it is kept. */
uint64_t cubins_add(const void *cubin, size_t size);

/* Has CUPTI also show the cubins that it learns of by itself. Before sampling is enabled. */
void cubins_watch(void);

/* Copies the cubin into the calling thread's lane, unless that has been done. */
void cubins_record(uint64_t crc);

/* Lets go of all that wait. After cubins_stop no more are taken. */
void cubins_discard(void);
void cubins_stop(void);

#endif
