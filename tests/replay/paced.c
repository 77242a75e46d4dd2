#include "paced.h"

#include "mock.h"

#include <sys/syscall.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)

static _Thread_local uint64_t frozen;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int clock_gettime(clockid_t id, struct timespec *time)
{
    if (!frozen || id != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, id, time);
    *time = (struct timespec){(time_t)(frozen / SECOND), (long)(frozen % SECOND)};
    return 0;
}

static void set_clock(uint64_t time)
{
    frozen = time;
}

uint64_t read_clock(clockid_t id)
{
    struct timespec time = {0};
    clock_gettime(id, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

void play_paced(void)
{
    uint64_t end = mock_play(read_clock(CLOCK_MONOTONIC), set_clock);
    while (read_clock(CLOCK_MONOTONIC) < end)
        usleep(10000);
}
