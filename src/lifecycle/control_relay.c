#include "lifecycle/control_relay.h"

#include "core/clock.h"
#include "core/failure.h"
#include "core/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
    char path[80];
    atomic_bool named;
    struct relay unshared;
} page;

struct relay *relay_open(uint64_t job, uint64_t node)
{
    snprintf(page.path, sizeof page.path, "/dev/shm/ranktrace-%u-%016" PRIx64 "-%016" PRIx64,
             geteuid(), job, node);
    int fd = control_open(AT_FDCWD, page.path, O_RDWR | O_CREAT);
    void *shared = MAP_FAILED;
    if (fd >= 0 && file_reserve(fd, 0, sizeof(struct relay)))
        shared = mmap(NULL, sizeof(struct relay), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (fd >= 0)
        close(fd);
    failure_clear();
    page.named = fd >= 0;
    page.unshared = (struct relay){0};
    return shared == MAP_FAILED ? &page.unshared : shared;
}

void relay_hide(void)
{
    if (atomic_exchange(&page.named, false))
        unlink(page.path);
}

void relay_close(struct relay *relay)
{
    relay_hide();
    if (relay != &page.unshared)
        munmap(relay, sizeof *relay);
}

/* The wall clock may be set back. */
bool relay_take_turn(_Atomic int64_t *last, int64_t period_ns)
{
    int64_t before = *last;
    int64_t now = clock_kernel_ns(CLOCK_REALTIME);
    return llabs(now - before) >= period_ns && atomic_compare_exchange_strong(last, &before, now);
}

void relay_announce(struct relay *relay)
{
    relay->changes++;
    syscall(SYS_futex, &relay->changes, FUTEX_WAKE, INT_MAX);
}

void relay_wait(struct relay *relay, uint32_t seen, int64_t ns)
{
    struct timespec limit = {ns / SECOND_NS, ns % SECOND_NS};
    if (ns > 0)
        syscall(SYS_futex, &relay->changes, FUTEX_WAIT, seen, &limit);
}
