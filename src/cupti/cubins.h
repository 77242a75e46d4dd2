/* Keeps the cubins that the program loads until it is known which of them have samples. CUPTI shows
 * a cubin only during a callback, and a program may load hundreds of megabytes, so they wait
 * in a nameless file beside the spool. Any thread. Calls nothing of CUPTI's that takes a lock. */
#ifndef RANKTRACE_CUPTI_CUBINS_H
#define RANKTRACE_CUPTI_CUBINS_H

#include "cupti/vendor.h"

/* `limit` is the most bytes that may wait. */
void cubins_start(int64_t limit);

void cubins_add(const CUpti_ModuleResourceData *module);

/* Whether the module has been added. Much quicker than adding it again. */
bool cubins_know(const CUpti_ModuleResourceData *module);

/* Copies the cubin into the calling thread's lane, unless that has been done. */
void cubins_record(uint64_t crc);

/* Lets go of all that wait. After cubins_stop no more are taken. */
void cubins_discard(void);
void cubins_stop(void);

#endif
