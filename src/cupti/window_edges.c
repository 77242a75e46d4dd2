#include "cupti/window_edges.h"

#include "core/clock.h"
#include "core/switches.h"

#include <pthread.h>
#include <string.h>

/* Records come within seconds, so only the latest edges are ever asked for. */
enum { MAX_EDGES = 1 << 15, MOST_OVERTAKEN = 1 << 24 };

/* The rising positions at which a state turns over. */
struct edges {
    bool begins_closed;
    size_t count;
    int64_t at[MAX_EDGES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    struct edges ids, gpu, counters;
    int64_t highest_claimed, latest; /* ids, unwrapped */
    bool has_ids, has_times;
} known;

static size_t edges_up_to(const struct edges *edges, int64_t position)
{
    size_t low = 0;
    for (size_t high = edges->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (edges->at[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_open_at(const struct edges *edges, int64_t position)
{
    return edges_up_to(edges, position) % 2 == edges->begins_closed;
}

static void turn_at(struct edges *edges, int64_t position)
{
    if (edges->count == MAX_EDGES) {
        edges->count /= 2;
        memcpy(edges->at, edges->at + edges->count, edges->count * sizeof *edges->at);
    }
    size_t index = edges_up_to(edges, position);
    memmove(edges->at + index + 1, edges->at + index, (edges->count++ - index) * sizeof *edges->at);
    edges->at[index] = position;
}

static void follow(struct edges *edges, unsigned part, int64_t now)
{
    if (!known.has_times)
        edges->begins_closed = !switch_is_on(part);
    else if (is_open_at(edges, INT64_MAX) != switch_is_on(part))
        turn_at(edges, now);
}

void edges_follow_switches(void)
{
    int64_t now = clock_now();
    pthread_mutex_lock(&lock);
    follow(&known.gpu, PART_gpu, now);
    follow(&known.counters, PART_counters, now);
    known.has_times = true;
    pthread_mutex_unlock(&lock);
}

bool edges_hold_span(unsigned part, int64_t start, int64_t end)
{
    const struct edges *edges = part == PART_gpu ? &known.gpu : &known.counters;
    pthread_mutex_lock(&lock);
    bool held = is_open_at(edges, start) || edges_up_to(edges, end) > edges_up_to(edges, start);
    pthread_mutex_unlock(&lock);
    return held;
}

void edges_forget_ids(void)
{
    pthread_mutex_lock(&lock);
    known.ids.count = 0;
    known.ids.begins_closed = !switch_is_on(PART_gpu);
    known.has_ids = false;
    pthread_mutex_unlock(&lock);
}

/* Ids have 32 bits and wrap. */
static int64_t unwrap(uint32_t id)
{
    return known.latest + (int32_t)(id - (uint32_t)known.latest);
}

/* Threads get their ids and see a switch in either order. So only the latest call, and only if it
 * agrees with the switch, speaks for those that follow; any other is an exception. */
void edges_claim_id(uint32_t id, bool wanted, bool entering)
{
    pthread_mutex_lock(&lock);
    if (!known.has_ids)
        known.latest = known.highest_claimed = (int64_t)id - 1;
    known.has_ids = true;
    int64_t position = unwrap(id);
    if (entering && position < known.latest - MOST_OVERTAKEN)
        position += INT64_C(1) << 32;
    if (is_open_at(&known.ids, position) != wanted) {
        turn_at(&known.ids, position);
        if (position <= known.highest_claimed || wanted != switch_is_on(PART_gpu))
            turn_at(&known.ids, position + 1);
    }
    if (position > known.highest_claimed)
        known.highest_claimed = position;
    if (position > known.latest)
        known.latest = position;
    pthread_mutex_unlock(&lock);
}

bool edges_are_open(void)
{
    pthread_mutex_lock(&lock);
    bool open = is_open_at(&known.ids, INT64_MAX);
    pthread_mutex_unlock(&lock);
    return open;
}

/* Work that no call launched has the id 0. */
bool edges_hold_id(uint32_t id)
{
    pthread_mutex_lock(&lock);
    int64_t position = id ? unwrap(id) : known.latest;
    if (position > known.latest)
        known.latest = position;
    bool held = is_open_at(&known.ids, position);
    pthread_mutex_unlock(&lock);
    return held;
}
