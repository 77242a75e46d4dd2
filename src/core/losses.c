#include "core/losses.h"

#include "core/spool.h"

static_assert((int)TABLE_COUNT <= SPOOL_MAX_TABLES && (int)LOSS_CAUSE_COUNT <= SPOOL_MAX_CAUSES,
              "the spool's header has a tally for each table and cause");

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

void loss_add(enum table table, enum loss_cause cause, int64_t count, int64_t start, int64_t end)
{
    struct spool_header *header = spool_header();
    if (!header || count <= 0)
        return;
    struct loss_tally *tally = &header->losses[table][cause];
    widen(&tally->start, start ? start : header->started.counter, -1);
    widen(&tally->end, end, 1);
    __atomic_fetch_add(&tally->count, count, __ATOMIC_RELEASE);
}
