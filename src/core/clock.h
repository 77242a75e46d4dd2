/* The local counter that every stamp of this process comes from. Its unit and its zero mean nothing
 * until a clock_map (clock_fit.h) says so. clock_choose comes first; the rest is for any thread. */
#ifndef RANKTRACE_CORE_CLOCK_H
#define RANKTRACE_CORE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define SECOND_NS INT64_C(1000000000)

#define CLOCK_SOURCE_FILE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

/* The counter and the kernel's clocks at one moment. */
struct clock_pair {
    int64_t counter, monotonic_ns, unix_ns;
};

/* Takes a COUNTER_ value of options.h. Gives NULL, or why it could not be had. */
const char *clock_choose(int64_t wanted);
bool clock_is_tsc(void);

/* Not reordered with the code around it, for measuring offsets. */
int64_t clock_now_fenced(void);
struct clock_pair clock_pair_now(void);

/* By how many ticks the counter jumps, or 0 if it moves between any two readings. */
int64_t clock_step(void);

int64_t clock_kernel_ns(clockid_t id);

/* For time limits. */
int64_t clock_monotonic_ns(void);
void clock_sleep(int64_t ns);
struct timespec clock_deadline(int64_t ns); /* as pthread's timed locks take it */

extern bool clock_reads_processor;
int64_t clock_now_by_call(void);

static inline int64_t clock_processor_counter(void)
{
#if defined(__x86_64__)
    return (int64_t)__builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    int64_t value;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(value));
    return value;
#else
#error "ranktrace runs on x86-64 and AArch64"
#endif
}

static inline int64_t clock_now(void)
{
    return __builtin_expect(clock_reads_processor, 1) ? clock_processor_counter()
                                                      : clock_now_by_call();
}

#endif
