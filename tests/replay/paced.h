/* Plays the tape at its own pace. It takes over the process's clock_gettime, so that with
 * RANKTRACE_CLOCK=monotonic each call is stamped with the tape's time, however slowly this runs. */
#ifndef RANKTRACE_TESTS_PACED_H
#define RANKTRACE_TESTS_PACED_H

#include <stdint.h>
#include <time.h>

uint64_t read_clock(clockid_t id);

/* Returns once the tape's last time has passed. */
void play_paced(void);

#endif
