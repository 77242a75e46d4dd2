#include "cupti/buffers.h"

#include "core/clock.h"
#include "cupti/record_prefetch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALLEST = 4 << 10, USUAL = 1 << 20, FEWEST = 16, PAGE = 4096 };

/* Every change of buffer takes time from the launches, so a program that launches all the time gets
 * a few large ones, each a huge page. The rest stay small, so that many threads can have one. */
enum {
    LARGE_SIZE = 2 << 20,
    LARGE_COUNT = 4,
    LARGE_BYTES = LARGE_COUNT * LARGE_SIZE,
    LEAST_CAP_FOR_LARGE = 8 * LARGE_BYTES
};

/* How long a buffer should take to fill. */
#define FILLING_NS 250e6

struct spare {
    struct spare *next;
};

static struct {
    pthread_mutex_t lock;
    size_t size, offered;
    int64_t most, offered_at;
    bool may_be_large, wants_large, made_large;
    atomic_int lent;
    atomic_bool running_low, firm, gave_way;
    struct spare *spares, *large_spares;
    uint64_t too_small;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

void buffers_set_cap(int64_t bytes)
{
    int64_t size = bytes / FEWEST / PAGE * PAGE;
    size = size < SMALLEST ? SMALLEST : size > USUAL ? USUAL : size;
    pool.firm = pool.gave_way = false;
    pool.size = (size_t)size;
    pool.may_be_large = bytes >= LEAST_CAP_FOR_LARGE;
    bytes -= pool.may_be_large ? LARGE_BYTES : 0;
    pool.most = bytes / size > 1 ? bytes / size : 1;
}

/* CUPTI keeps a buffer for as long as any work in it is unfinished, so one that fills slowly on a
 * busy GPU would keep minutes of finished work from a job that is killed. It is therefore offered
 * only as much as the last one suggests, unless buffers may become scarce. */
static void choose_offer(void)
{
    int64_t now = clock_monotonic_ns();
    double growth = FILLING_NS / (double)(now - pool.offered_at + 1);
    double size = (double)pool.offered * (growth < 4 ? growth : 4);
    pool.offered_at = now;
    pool.wants_large = pool.may_be_large && size >= LARGE_SIZE;
    if (pool.lent > pool.most / 8 || size >= (double)pool.size)
        pool.offered = pool.size;
    else
        pool.offered = size < SMALLEST ? SMALLEST : (size_t)size / PAGE * PAGE;
}

static uint8_t *take_from(struct spare **spares)
{
    struct spare *spare = *spares;
    if (spare) {
        *spares = spare->next;
        spare->next = NULL;
    }
    return (uint8_t *)spare;
}

static void add_to(struct spare **spares, void *buffer)
{
    struct spare *spare = buffer;
    spare->next = *spares;
    *spares = spare;
}

/* Their pages are touched here, and not in a launch. */
static void make_large_buffers(void)
{
    for (int i = 0; i < LARGE_COUNT; i++) {
        void *buffer = aligned_alloc(LARGE_SIZE, LARGE_SIZE);
        if (!buffer)
            return;
        madvise(buffer, LARGE_SIZE, MADV_HUGEPAGE);
        memset(buffer, 0, LARGE_SIZE);
        pthread_mutex_lock(&pool.lock);
        add_to(&pool.large_spares, buffer);
        pthread_mutex_unlock(&pool.lock);
    }
}

void CUPTIAPI buffers_lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    pthread_mutex_lock(&pool.lock);
    choose_offer();
    uint8_t *taken = pool.wants_large ? take_from(&pool.large_spares) : NULL;
    if (taken)
        pool.offered = LARGE_SIZE;
    else
        taken = take_from(&pool.spares);
    if (!taken && (pool.lent < pool.most || !pool.firm))
        taken = calloc(1, pool.size);
    *size = taken ? pool.offered : sizeof pool.too_small;
    if (taken && pool.lent >= pool.most)
        pool.gave_way = true;
    pool.lent += taken != NULL;
    if (taken && pool.lent > pool.most / 2)
        pool.running_low = true;
    pthread_mutex_unlock(&pool.lock);
    *buffer = taken ? taken : (uint8_t *)&pool.too_small;
    *max_records = 0;
    record_prefetch_place = (uintptr_t)*buffer;
}

void buffers_take_back(uint8_t *buffer, size_t size, size_t used)
{
    if (!buffer || buffer == (uint8_t *)&pool.too_small)
        return;
    bool large = size == LARGE_SIZE;
    size_t room = large ? LARGE_SIZE : pool.size;
    /* Here, on the collecting thread, and not on the launching one as CUPTI would do it. */
    memset(buffer, 0, used + PAGE < room ? used + PAGE : room);
    pthread_mutex_lock(&pool.lock);
    bool surplus = pool.lent-- > pool.most && !large;
    if (!surplus)
        add_to(large ? &pool.large_spares : &pool.spares, buffer);
    bool makes_large = pool.wants_large && !pool.made_large;
    pool.made_large |= makes_large;
    pthread_mutex_unlock(&pool.lock);
    if (surplus)
        free(buffer);
    if (makes_large)
        make_large_buffers();
}

void buffers_write_off(void)
{
    pool.lent = 0;
}

int buffers_lent(void)
{
    return pool.lent;
}

void buffers_make_cap_firm(void)
{
    pool.firm = true;
}

bool buffers_cap_gave_way(void)
{
    return pool.gave_way;
}

bool buffers_are_calm(void)
{
    return pool.lent > 0 && !pool.running_low;
}

bool buffers_ran_low(void)
{
    return pool.running_low && atomic_exchange(&pool.running_low, false);
}
