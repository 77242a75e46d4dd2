#include "stack/id_table.h"

#include <errno.h>
#include <stdlib.h>

static void insert(struct id_slots *slots, uint64_t first, uint64_t second, uint32_t id)
{
    size_t i = hash_mix(second << 32 | second >> 32, first);
    while (slots->at[i & (slots->size - 1)].id)
        i++;
    struct id_slot *slot = &slots->at[i & (slots->size - 1)];
    slot->first = first;
    slot->second = second;
    atomic_store_explicit(&slot->id, id, memory_order_release);
    slots->used++;
}

static struct id_slots *slots_with_room(struct id_table *table)
{
    struct id_slots *old = table->slots;
    if (old && old->used * 2 < old->size)
        return old;
    size_t size = old ? old->size * 2 : 256;
    struct id_slots *slots = calloc(1, sizeof *slots + size * sizeof *slots->at);
    if (!slots)
        return NULL;
    slots->outgrown = old;
    slots->size = size;
    for (size_t i = 0; old && i < old->size; i++)
        if (old->at[i].id)
            insert(slots, old->at[i].first, old->at[i].second, old->at[i].id);
    table->slots = slots;
    return slots;
}

const struct id_slot *id_table_slot_of(struct id_table *table, uint32_t id)
{
    const struct id_slots *slots = table->slots;
    for (size_t i = 0; id && slots && i < slots->size; i++)
        if (slots->at[i].id == id)
            return &slots->at[i];
    return NULL;
}

void id_table_add(struct id_table *table, uint64_t first, uint64_t second, uint32_t id)
{
    int saved_errno = errno;
    pthread_mutex_lock(&table->lock);
    struct id_slots *slots =
        id && !id_table_find(table, first, second) ? slots_with_room(table) : NULL;
    if (slots)
        insert(slots, first, second, id);
    pthread_mutex_unlock(&table->lock);
    errno = saved_errno;
}
