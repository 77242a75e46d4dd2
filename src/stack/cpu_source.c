#include "stack/cpu_source.h"

#include "core/clock.h"
#include "stack/cpu_task.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A ring is locked memory, of which a user has little. */
enum { LEAF_RING_NS = 125000000 };

static size_t page_size(void)
{
    return getauxval(AT_PAGESZ);
}

static bool route_signal(int fd, int32_t tid)
{
    return fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) == 0 &&
           fcntl(fd, F_SETSIG, CPU_SIGNAL) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0;
}

/* Without a ring, it signals. */
static void *map_event(int32_t tid, int64_t period_ns, size_t ring_size)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER5,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .sample_type = ring_size ? PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_READ : 0,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC};
    int fd = (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return NULL;
    size_t size = page_size() + ring_size;
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    bool running = mapping != MAP_FAILED && (ring_size || route_signal(fd, tid)) &&
                   ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
    int cause = errno;
    if (!running && mapping != MAP_FAILED)
        munmap(mapping, size);
    close(fd);
    errno = cause;
    return running ? mapping : NULL;
}

static bool set_timer(int timer, int64_t period_ns)
{
    struct timespec period = {period_ns / SECOND_NS, period_ns % SECOND_NS};
    return syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){period, period}, NULL) == 0;
}

/* By system calls, since an older C library keeps the functions in librt. */
static bool open_timer(struct cpu_source *source, int32_t tid, int64_t period_ns)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = CPU_SIGNAL};
    event._sigev_un._tid = tid;
    int timer;
    if (syscall(SYS_timer_create, task_user_clock(tid), &event, &timer) != 0)
        return false;
    source->timer = timer + 1;
    if (set_timer(timer, period_ns))
        return true;
    cpu_source_silence(source);
    return false;
}

bool cpu_source_open(struct cpu_source *source, enum cpu_method method, int32_t tid,
                     int64_t period_ns)
{
    if (method == CPU_BY_TIMER)
        return open_timer(source, tid, period_ns);
    if (method == CPU_BY_PERF) {
        void *event = map_event(tid, period_ns, 0);
        source->signalling_event = event;
        return event != NULL;
    }
    size_t wanted = (size_t)(LEAF_RING_NS / period_ns) *
                    (sizeof(struct perf_event_header) + sizeof(struct cpu_leaf));
    for (source->leaf_size = page_size(); source->leaf_size < 2 * wanted;)
        source->leaf_size *= 2;
    source->leaf_event = map_event(tid, period_ns, source->leaf_size);
    return source->leaf_event != NULL;
}

void cpu_source_silence(struct cpu_source *source)
{
    void *event = atomic_exchange(&source->signalling_event, NULL);
    if (event)
        syscall(SYS_munmap, event, page_size()); /* MPI libraries hook munmap, and take locks */
    int timer = atomic_exchange(&source->timer, 0);
    if (timer)
        syscall(SYS_timer_delete, timer - 1);
}

void cpu_source_close(struct cpu_source *source)
{
    cpu_source_silence(source);
    if (source->leaf_event)
        munmap(source->leaf_event, page_size() + source->leaf_size);
    source->leaf_event = NULL;
}

void cpu_source_revive(struct cpu_source *source, int64_t period_ns)
{
    int timer = source->timer;
    if (timer)
        set_timer(timer - 1, period_ns);
}

/* The kernel looks at CPU-time timers once a tick, which is also the step of its coarse clock. */
int64_t cpu_source_interval(enum cpu_method method, int64_t period_ns)
{
    struct timespec tick = {0};
    if (method == CPU_BY_TIMER)
        clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec > period_ns ? tick.tv_nsec : period_ns;
}

static void copy_from_ring(const struct cpu_source *source, uint64_t at, void *into, size_t size)
{
    const uint8_t *ring = (const uint8_t *)source->leaf_event + page_size();
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)into)[i] = ring[(at + i) & (source->leaf_size - 1)];
}

bool cpu_source_read(struct cpu_source *source, struct cpu_leaf *leaf, int64_t *lost)
{
    struct perf_event_mmap_page *event = source->leaf_event;
    while (event && event->data_tail < __atomic_load_n(&event->data_head, __ATOMIC_ACQUIRE)) {
        uint64_t at = event->data_tail;
        struct perf_event_header header;
        int64_t id_and_count[2] = {0};
        copy_from_ring(source, at, &header, sizeof header);
        if (header.type == PERF_RECORD_SAMPLE)
            copy_from_ring(source, at + sizeof header, leaf, sizeof *leaf);
        else if (header.type == PERF_RECORD_LOST)
            copy_from_ring(source, at + sizeof header, id_and_count, sizeof id_and_count);
        *lost += id_and_count[1];
        __atomic_store_n(&event->data_tail, at + header.size, __ATOMIC_RELEASE);
        if (header.type == PERF_RECORD_SAMPLE)
            return true;
    }
    return false;
}
