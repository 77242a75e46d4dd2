/* Uses a known amount of CPU time, however loaded the machine is. */
#ifndef RANKTRACE_TESTS_BURN_H
#define RANKTRACE_TESTS_BURN_H

#include <time.h>

static inline double cpu_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

static inline void spin(int steps)
{
    for (volatile int i = 0; i < steps; i = i + 1)
        continue;
}

static inline void burn(double ms)
{
    for (double until = cpu_ms() + ms; cpu_ms() < until;)
        spin(100000);
}

#endif
