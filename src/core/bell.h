/* Calls ranktrace's own thread to work that cannot wait for its next round. */
#ifndef RANKTRACE_CORE_BELL_H
#define RANKTRACE_CORE_BELL_H

#include <stdint.h>

/* Any thread. It never blocks, and keeps errno. */
void bell_ring(void);

/* For that one thread. Returns once the bell has rung or the time is over, and may do so early. */
void bell_wait(int64_t ns);

#endif
