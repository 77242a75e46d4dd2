#include "core/clock.h"

#include "core/files.h"
#include "core/options.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

bool clock_reads_processor;

static struct {
    bool tsc;
    /* RANKTRACE_TEST_COUNTER=OFFSET,PPM makes the processor's counter read as another node's:
     * OFFSET ticks ahead, and PPM parts in a million fast from now on. */
    int64_t test_offset, test_ppm, test_origin;
} counter;

/* The kernel leaves the processor's counter when it stops, or differs between cores. */
static bool kernel_trusts_processor(void)
{
    char source[32] = "";
    int fd = open(CLOCK_SOURCE_FILE, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    file_read(fd, source, sizeof source - 1);
    close(fd);
    return strcmp(source, "tsc\n") == 0 || strcmp(source, "arch_sys_counter\n") == 0;
}

const char *clock_choose(int64_t wanted)
{
    bool trusted = kernel_trusts_processor();
    counter.tsc = wanted == COUNTER_TSC || (wanted == COUNTER_AUTO && trusted);
    const char *test = getenv("RANKTRACE_TEST_COUNTER");
    if (test) {
        char *rest;
        counter.test_offset = strtoll(test, &rest, 10);
        counter.test_ppm = *rest == ',' ? strtoll(rest + 1, NULL, 10) : 0;
        counter.test_origin = clock_processor_counter();
    }
    clock_reads_processor = counter.tsc && !test;
    if (wanted == COUNTER_TSC && !trusted)
        return "the clock bound may not hold: RANKTRACE_CLOCK=tsc asks for a counter that this "
               "kernel does not use as its own clock; auto is safe";
    return NULL;
}

bool clock_is_tsc(void)
{
    return counter.tsc;
}

int64_t clock_kernel_ns(clockid_t id)
{
    struct timespec time;
    clock_gettime(id, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int64_t clock_monotonic_ns(void)
{
    return clock_kernel_ns(CLOCK_MONOTONIC);
}

int64_t clock_now_by_call(void)
{
    if (!counter.tsc)
        return clock_monotonic_ns();
    int64_t now = clock_processor_counter();
    double gained = (double)(now - counter.test_origin) * (double)counter.test_ppm * 1e-6;
    return now + counter.test_offset + (int64_t)gained;
}

static void fence(void)
{
#if defined(__x86_64__)
    __asm__ volatile("lfence" ::: "memory");
#else
    __asm__ volatile("isb" ::: "memory");
#endif
}

int64_t clock_now_fenced(void)
{
    fence();
    int64_t now = clock_now();
    fence();
    return now;
}

/* The quickest of a few tries, since any one of them may be interrupted. */
struct clock_pair clock_pair_now(void)
{
    struct clock_pair best = {0};
    int64_t least = INT64_MAX;
    for (int attempt = 0; attempt < 5; attempt++) {
        int64_t before = clock_now_fenced();
        int64_t monotonic = clock_monotonic_ns();
        int64_t after = clock_now_fenced();
        int64_t wall = clock_kernel_ns(CLOCK_REALTIME);
        int64_t took = clock_now_fenced() - before;
        if (took < least) {
            least = took;
            int64_t at = counter.tsc ? before + (after - before) / 2 : monotonic;
            best = (struct clock_pair){at, monotonic, wall};
        }
    }
    return best;
}

/* The least of a few jumps, since any one may span an interruption. A clock may also be stuck. */
int64_t clock_step(void)
{
    enum { JUMPS = 4, MAX_READINGS = 1 << 22 };
    int64_t least = INT64_MAX;
    int64_t last = clock_now();
    int jumps = 0;
    int readings = 0;
    for (; jumps < JUMPS && readings < MAX_READINGS; readings++) {
        int64_t now = clock_now();
        if (now > last) {
            jumps++;
            least = now - last < least ? now - last : least;
        }
        last = now;
    }
    return jumps > 0 && readings > jumps ? least : 0;
}

void clock_sleep(int64_t ns)
{
    nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

struct timespec clock_deadline(int64_t ns)
{
    int64_t deadline = clock_kernel_ns(CLOCK_REALTIME) + ns;
    return (struct timespec){deadline / 1000000000, deadline % 1000000000};
}
