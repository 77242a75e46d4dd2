/* A binary heap for merging sorted streams: at[0] has the least key, and of those the least tie. */
#ifndef RANKTRACE_MERGE_HEAP_H
#define RANKTRACE_MERGE_HEAP_H

#include "core/array.h"
#include "merge/extremes.h"

struct heap_item {
    int64_t key;
    uint32_t tie, stream;
};

struct heap ARRAY_OF(struct heap_item);

static inline bool heap_before(const struct heap_item *a, const struct heap_item *b)
{
    return a->key != b->key ? a->key < b->key : a->tie < b->tie;
}

/* The least key but for the first's. */
static inline int64_t heap_second_key(const struct heap *heap)
{
    int64_t key = INT64_MAX;
    for (size_t child = 1; child <= 2 && child < heap->count; child++)
        key = least(key, heap->at[child].key);
    return key;
}

/* Puts `item` in the place of the first. */
static inline void heap_replace(struct heap *heap, struct heap_item item)
{
    size_t i = 0;
    for (size_t child = 1; child < heap->count; i = child, child = 2 * i + 1) {
        child += child + 1 < heap->count && heap_before(&heap->at[child + 1], &heap->at[child]);
        if (!heap_before(&heap->at[child], &item))
            break;
        heap->at[i] = heap->at[child];
    }
    heap->at[i] = item;
}

static inline void heap_pop(struct heap *heap)
{
    heap->count--;
    heap_replace(heap, heap->at[heap->count]);
}

static inline void heap_push(struct heap *heap, struct heap_item item)
{
    if (!ARRAY_PUSH(heap, item))
        return;
    size_t i = heap->count - 1;
    for (; i > 0 && heap_before(&item, &heap->at[(i - 1) / 2]); i = (i - 1) / 2)
        heap->at[i] = heap->at[(i - 1) / 2];
    heap->at[i] = item;
}

#endif
