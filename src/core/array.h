/* Growing arrays. All zeros is an empty one. Running out of memory is a failure (failure.h) that
 * leaves the array as it was. An array has no lock of its own. */
#ifndef RANKTRACE_CORE_ARRAY_H
#define RANKTRACE_CORE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define ARRAY_OF(type)                                                                             \
    {                                                                                              \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
    }

struct bytes ARRAY_OF(uint8_t);
struct ids ARRAY_OF(int32_t);
struct longs ARRAY_OF(int64_t);

/* `items` is the address of the array's pointer. New room is zeroed. */
bool array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Each gives false when memory runs out. */
#define ARRAY_RESERVE(a, n)                                                                        \
    ((size_t)(n) <= (a)->capacity || array_reserve(&(a)->at, &(a)->capacity, n, sizeof *(a)->at))
#define ARRAY_RESIZE(a, n) (ARRAY_RESERVE(a, n) && ((a)->count = (n), true))
#define ARRAY_PUSH(a, ...)                                                                         \
    (ARRAY_RESERVE(a, (a)->count + 1) && ((a)->at[(a)->count++] = (__VA_ARGS__), true))
/* Makes index i valid; the items that this adds are zero if the array never shrank. */
#define ARRAY_REACH(a, i) ((size_t)(i) < (a)->count || ARRAY_RESIZE(a, (size_t)(i) + 1))
#define ARRAY_FREE(a) (free((a)->at), (a)->at = NULL, (a)->count = (a)->capacity = 0)

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof *(fixed))

bool bytes_append(struct bytes *bytes, const void *data, size_t size);

/* Puts a zero behind the last byte, and does not count it. */
bool bytes_terminate(struct bytes *bytes);

/* calloc, with a failure when it gives NULL. */
void *allocate(size_t count, size_t size);

#endif
