#include "core/block_queue.h"

#include "core/clock.h"
#include "core/own_thread.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

/* One place is added for each block that is written, so a short job has few. */
enum { FIRST_PLACES = 2, MOST_PLACES = 64 };

/* Waking a thread costs the waker more than copying a block does, and may cost it its core. So the
 * queue's thread looks by itself, about as often as blocks come, and is woken only for a crowd. */
enum { CROWD = 4, SHORTEST_NAP_NS = 100000, LONGEST_NAP_NS = 1000000000 };

static struct {
    struct block_store store;
    pthread_t thread;
    bool running;
    atomic_bool ending;
    sem_t work;
    _Atomic uint64_t free, waiting; /* a bit for each place */
    int count;
    struct {
        struct block_header *block;
        uint64_t offset;
    } places[MOST_PLACES];
} queue;

static uint64_t bit(int place)
{
    return UINT64_C(1) << place;
}

/* The lowest, so that few places are in use and those stay in the cache. */
static int claim_place(void)
{
    uint64_t free = queue.free;
    while (free && !atomic_compare_exchange_weak(&queue.free, &free, free & (free - 1)))
        continue;
    return free ? __builtin_ctzll(free) : -1;
}

bool block_queue_add(const struct block_header *block, uint64_t offset)
{
    uint64_t size = block_logged_size(block);
    int place = size <= BLOCK_CAPACITY ? claim_place() : -1;
    if (place < 0)
        return false;
    memcpy(queue.places[place].block, block, size);
    queue.places[place].offset = offset;
    uint64_t before = atomic_fetch_or(&queue.waiting, bit(place));
    if (__builtin_popcountll(before) == CROWD - 1 || !queue.free)
        sem_post(&queue.work);
    return true;
}

static void add_place(void)
{
    struct block_header *block = queue.count < MOST_PLACES ? queue.store.new_place() : NULL;
    if (!block)
        return;
    memset(block, 0, BLOCK_CAPACITY); /* so that this thread takes the page faults */
    queue.places[queue.count].block = block;
    queue.free |= bit(queue.count++);
}

static void write_place(int place)
{
    struct block_header *block = queue.places[place].block;
    if (!queue.store.write(block, queue.places[place].offset))
        return;
    block->magic = 0;
    queue.free |= bit(place);
    add_place();
}

/* A rank is often bound to one core, where this thread could only run in its stead. The launcher
 * has all the cores that the job was given. */
static void use_cores_of_launcher(void)
{
    cpu_set_t own;
    cpu_set_t launchers;
    if (sched_getaffinity(0, sizeof own, &own) != 0 ||
        sched_getaffinity(getppid(), sizeof launchers, &launchers) != 0)
        return;
    CPU_OR(&own, &own, &launchers);
    sched_setaffinity(0, sizeof own, &own);
}

static int64_t next_nap(int64_t nap, int found)
{
    if (found == 0)
        return nap > LONGEST_NAP_NS ? nap : 2 * nap;
    if (found >= CROWD)
        return SHORTEST_NAP_NS;
    return found > 2 && nap > SHORTEST_NAP_NS ? nap / 2 : nap;
}

static void serve(void)
{
    use_cores_of_launcher();
    for (int i = 0; i < FIRST_PLACES; i++)
        add_place();
    for (int64_t nap = LONGEST_NAP_NS; !queue.ending;) {
        struct timespec deadline = clock_deadline(nap);
        if (nap > LONGEST_NAP_NS)
            sem_wait(&queue.work);
        else
            sem_timedwait(&queue.work, &deadline);
        uint64_t found = atomic_exchange(&queue.waiting, 0);
        nap = next_nap(nap, __builtin_popcountll(found));
        for (uint64_t left = found; left; left &= left - 1)
            write_place(__builtin_ctzll(left));
    }
}

void block_queue_start(struct block_store store)
{
    queue.store = store;
    queue.running = sem_init(&queue.work, 0, 0) == 0 && own_thread_start(&queue.thread, serve);
}

void block_queue_stop(void)
{
    if (!queue.running)
        return;
    queue.running = false;
    queue.ending = true;
    sem_post(&queue.work);
    pthread_join(queue.thread, NULL);
}
