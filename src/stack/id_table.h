/* A table from two words to an id of the journal, which only grows. Any thread; finding takes no
 * lock and writes nothing. */
#ifndef RANKTRACE_STACK_ID_TABLE_H
#define RANKTRACE_STACK_ID_TABLE_H

#include "core/hash.h"

#include <pthread.h>
#include <stdatomic.h>

struct id_slot {
    uint64_t first, second;
    _Atomic uint32_t id; /* stored last */
};

/* Outgrown slots are never freed, since a reader may be in them. Together they are no larger than
 * the current ones. */
struct id_slots {
    struct id_slots *outgrown;
    size_t size, used;
    struct id_slot at[];
};

struct id_table {
    pthread_mutex_t lock;
    _Atomic(struct id_slots *) slots;
};

#define ID_TABLE_EMPTY                                                                             \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER                                                          \
    }

/* 0 if there is none. */
static inline uint32_t id_table_find(struct id_table *table, uint64_t first, uint64_t second)
{
    const struct id_slots *slots = atomic_load_explicit(&table->slots, memory_order_acquire);
    if (!slots)
        return 0;
    for (size_t i = hash_mix(second << 32 | second >> 32, first);; i++) {
        const struct id_slot *slot = &slots->at[i & (slots->size - 1)];
        uint32_t id = atomic_load_explicit(&slot->id, memory_order_acquire);
        if (!id || (slot->first == first && slot->second == second))
            return id;
    }
}

/* The slot that has the id, or NULL. It looks at every slot. */
const struct id_slot *id_table_slot_of(struct id_table *table, uint32_t id);

/* Does nothing if the id is 0, the key is there already, or memory has run out. Keeps errno. */
void id_table_add(struct id_table *table, uint64_t first, uint64_t second, uint32_t id);

#endif
