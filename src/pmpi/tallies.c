#include "pmpi/tallies.h"

#include "core/lane.h"

/* A program with ever new tags would fill the spool before its window came. So when that many
 * tallies have been written for want of room, messages are counted no more, and get no seq. */
enum { FEWEST = 64, GROWTH = 4, MOST = 1 << 18, MOST_SPILLED = 4 << 20 };

struct tally {
    struct envelope envelope;
    int64_t count;
};

/* The table of each size lies behind that of the last, and only what is used takes memory. On the
 * heap, each thread's arena would keep a table of the largest size. */
static struct tally room[MOST * GROWTH / (GROWTH - 1)];

static struct {
    struct tally *slots;
    size_t size, used, spilled;
    bool gave_up;
} tallies = {.slots = room, .size = FEWEST};

static inline struct tally *slot_of(struct tally *slots, size_t size, struct envelope envelope)
{
    for (size_t i = envelope_hash(envelope);; i++) {
        struct tally *slot = &slots[i & (size - 1)];
        if (!slot->count ||
            (slot->envelope.rest == envelope.rest && slot->envelope.comm == envelope.comm))
            return slot;
    }
}

static void use_slots(struct tally *slots, size_t size)
{
    tallies.slots = memset(slots, 0, size * sizeof *slots);
    tallies.size = size;
}

static bool grow(void)
{
    struct tally *old = tallies.slots;
    size_t size = tallies.size;
    if (size == MOST)
        return false;
    use_slots(old + size, size * GROWTH);
    for (size_t i = 0; i < size; i++)
        if (old[i].count)
            *slot_of(tallies.slots, tallies.size, old[i].envelope) = old[i];
    return true;
}

static __attribute__((noinline)) bool add_new(struct envelope envelope)
{
    if (tallies.gave_up && envelope_kind(envelope) != ENVELOPE_COLLECTIVE)
        return true;
    if (tallies.used * 2 >= tallies.size && !grow()) {
        tallies.spilled += tallies.used;
        return false;
    }
    *slot_of(tallies.slots, tallies.size, envelope) = (struct tally){envelope, 1};
    tallies.used++;
    return true;
}

bool tallies_add(struct envelope envelope)
{
    struct tally *slot = slot_of(tallies.slots, tallies.size, envelope);
    if (!slot->count)
        return add_new(envelope);
    slot->count++;
    return true;
}

static void write_one(unsigned pause, struct envelope envelope, int64_t count)
{
    put_skipped(&this_lane,
                (struct skipped_record){pause, count, envelope_kind(envelope), envelope.comm,
                                        envelope_peer(envelope), envelope_tag(envelope)});
}

void tallies_write(unsigned pause)
{
    if (!tallies.used)
        return;
    for (size_t i = 0; i < tallies.size; i++)
        if (tallies.slots[i].count)
            write_one(pause, tallies.slots[i].envelope, tallies.slots[i].count);
    use_slots(room, FEWEST);
    tallies.used = 0;
    if (tallies.spilled >= MOST_SPILLED && !tallies.gave_up) {
        tallies.gave_up = true;
        tallies_write_doubt(pause, (struct envelope){0});
    }
}

void tallies_write_doubt(unsigned pause, struct envelope envelope)
{
    write_one(pause, envelope, 0);
}
