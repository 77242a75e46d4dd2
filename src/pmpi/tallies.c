#include "pmpi/tallies.h"

#include "core/lane.h"

#include <errno.h>
#include <stdlib.h>

/* A program with ever new tags would fill the spool before its window came. So when that many
 * tallies have been written for want of room, messages are counted no more, and get no seq. */
enum { FEWEST = 64, MOST = 1 << 18, MOST_SPILLED = 4 << 20 };

struct tally {
    struct envelope envelope;
    int64_t count;
};

static struct tally first_slots[FEWEST];

static struct {
    struct tally *slots;
    size_t size, used, spilled;
    bool gave_up;
} tallies = {.slots = first_slots, .size = FEWEST};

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
    if (tallies.slots == first_slots)
        memset(first_slots, 0, sizeof first_slots);
    else
        free(tallies.slots);
    tallies.slots = slots;
    tallies.size = size;
}

static bool grow(void)
{
    size_t size = tallies.size * 4;
    struct tally *slots = size <= MOST ? calloc(size, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (size_t i = 0; i < tallies.size; i++)
        if (tallies.slots[i].count)
            *slot_of(slots, size, tallies.slots[i].envelope) = tallies.slots[i];
    use_slots(slots, size);
    return true;
}

static __attribute__((noinline)) bool add_new(struct envelope envelope)
{
    if (tallies.gave_up && envelope_kind(envelope) != ENVELOPE_COLLECTIVE)
        return true;
    int saved_errno = errno;
    bool has_room = tallies.used * 2 < tallies.size || grow();
    errno = saved_errno;
    if (!has_room) {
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
    use_slots(first_slots, FEWEST);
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
