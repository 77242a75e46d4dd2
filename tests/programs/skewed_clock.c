/* Preloaded, it gives a process clocks of its own: SKEW=SECONDS,PPM puts them so many seconds
 * ahead, and makes them run so many parts in a million fast. With TICK=NS they move in steps. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define SECOND INT64_C(1000000000)

static struct {
    int (*real)(clockid_t, struct timespec *);
    int64_t offset, ppm, tick, origins[2];
} skew;

static int64_t nanoseconds(clockid_t id)
{
    struct timespec now;
    skew.real(id, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

__attribute__((constructor)) static void prepare(void)
{
    if (skew.real)
        return;
    skew.real = dlsym(RTLD_NEXT, "clock_gettime");
    char *text = getenv("SKEW");
    if (text) {
        skew.offset = strtoll(text, &text, 10) * SECOND;
        skew.ppm = strtoll(text + 1, NULL, 10);
    }
    text = getenv("TICK");
    skew.tick = text ? strtoll(text, NULL, 10) : 1;
    skew.origins[CLOCK_REALTIME] = nanoseconds(CLOCK_REALTIME);
    skew.origins[CLOCK_MONOTONIC] = nanoseconds(CLOCK_MONOTONIC);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int clock_gettime(clockid_t id, struct timespec *time)
{
    prepare();
    if (id != CLOCK_REALTIME && id != CLOCK_MONOTONIC)
        return skew.real(id, time);
    int64_t now = nanoseconds(id);
    now += skew.offset + (now - skew.origins[id]) * skew.ppm / 1000000;
    now -= now % skew.tick;
    *time = (struct timespec){now / SECOND, now % SECOND};
    return 0;
}
