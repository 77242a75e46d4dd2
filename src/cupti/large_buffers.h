/* A few activity buffers of twice the usual size, each one huge page, for a program that launches
 * all the time: every change of buffer takes time from its launches. The pool's own stay small, so
 * that many threads can have one each. Any thread. */
#ifndef RANKTRACE_CUPTI_LARGE_BUFFERS_H
#define RANKTRACE_CUPTI_LARGE_BUFFERS_H

#include <stdbool.h>
#include <stdint.h>

enum { LARGE_BUFFER_SIZE = 2 << 20, LARGE_BUFFERS = 4 };

/* Makes them, the first time. That takes milliseconds, and keeps the page faults from CUPTI. */
void large_buffers_prepare(void);

/* All zeros. NULL if they have not been made, or are all in use. */
uint8_t *large_buffer_take(void);

bool large_buffer_is(const uint8_t *buffer);

/* It must be all zeros again. */
void large_buffer_return(const uint8_t *buffer);

#endif
