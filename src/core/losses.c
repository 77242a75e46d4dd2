#include "core/losses.h"

#include "core/spool.h"

/* Only the causes that concern the spool apply to every table; the others, to a few. */
static_assert(8 * ((int)TABLE_COUNT + (int)LOSS_CAUSE_COUNT) <= SPOOL_MAX_TALLIES,
              "the spool's header has a tally for each table and cause that can go together");

const char *loss_cause_text(enum loss_cause cause)
{
#define L(name, text) text,
    static const char *const texts[] = {LOSS_CAUSES(L)};
#undef L
    return texts[cause];
}

/* Moves a time that is 0 until it is first set, in the direction of `sign`. */
static void widen(int64_t *edge, int64_t to, int sign)
{
    int64_t seen = __atomic_load_n(edge, __ATOMIC_RELAXED);
    while ((seen == 0 || (sign < 0 ? to < seen : to > seen)) &&
           !__atomic_compare_exchange_n(edge, &seen, to, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

static struct loss_tally *claim_tally(struct spool_header *header, uint64_t key)
{
    for (int at; (at = spool_find_tally(header, key)) >= 0;) {
        uint64_t *place = &header->losses[at].key;
        uint64_t seen = __atomic_load_n(place, __ATOMIC_RELAXED);
        if (seen == key || __sync_bool_compare_and_swap(place, 0, key))
            return &header->losses[at];
    }
    return NULL;
}

void loss_add(enum table table, enum loss_cause cause, int64_t count, int64_t start, int64_t end)
{
    struct spool_header *header = spool_header();
    struct loss_tally *tally =
        header && count > 0 ? claim_tally(header, loss_key(table, cause)) : NULL;
    if (!tally)
        return;
    widen(&tally->start, start ? start : header->started.counter, -1);
    widen(&tally->end, end, 1);
    __atomic_fetch_add(&tally->count, count, __ATOMIC_RELEASE);
}
