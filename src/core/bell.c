#include "core/bell.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A futex and not a descriptor, which the program could close. */
static atomic_int rung;

void bell_ring(void)
{
    int saved_errno = errno;
    if (!atomic_exchange(&rung, 1))
        syscall(SYS_futex, &rung, FUTEX_WAKE_PRIVATE, 1);
    errno = saved_errno;
}

void bell_wait(int64_t ns)
{
    struct timespec limit = {ns / 1000000000, ns % 1000000000};
    if (ns > 0)
        syscall(SYS_futex, &rung, FUTEX_WAIT_PRIVATE, 0, &limit);
    rung = 0;
}
