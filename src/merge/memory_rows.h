/* Makes the rows of allocations and frees, and knows which memory is held at each moment. */
#ifndef RANKTRACE_MERGE_MEMORY_ROWS_H
#define RANKTRACE_MERGE_MEMORY_ROWS_H

#include "merge/enqueued.h"

/* Ranges of one space do not overlap. */
enum memory_space { SPACE_ADDRESSES, SPACE_RESERVATIONS, SPACE_PHYSICAL, MEMORY_SPACES };

/* What a free gave up. */
struct given_up {
    int64_t row, call, bytes;
};

enum { DISPLACED_KEPT = 256 };

/* All zeros to begin with. */
struct memory_rows {
    void *trees[MEMORY_SPACES];
    struct ARRAY_OF(void *) holdings; /* all that the trees hold */
    /* One thread may get an address, and even free it, before the free that gave it up has returned
     * on another. These are the latest allocations that lost their place so. */
    struct displaced {
        struct given_up what;
        enum memory_space space;
        uint64_t address;
        int64_t since, until;
    } displaced[DISPLACED_KEPT];
    size_t displaced_count;
};

/* What is not known is -1, but `element_bytes` is 0 for all but arrays. */
struct held_memory {
    int64_t call, kind, bytes, element_bytes, ipc_handle;
};

struct held_memory memory_at(const struct memory_rows *memory, int64_t address);

/* `context` is a row, or -1. */
void memory_allocate(struct conversion *conversion, struct memory_rows *memory,
                     const struct enqueued *by, int32_t context,
                     const struct allocation_record *allocation);
void memory_free(struct conversion *conversion, struct memory_rows *memory,
                 const struct enqueued *by, const struct free_record *record);
void memory_opened(struct memory_rows *memory, int64_t address, int64_t ipc_handle);
void memory_lose_context(struct conversion *conversion, struct memory_rows *memory, int32_t context,
                         int64_t call);

/* Whatever is held may have been freed by a call that was not recorded. */
void memory_lose_track(struct conversion *conversion, struct memory_rows *memory);

void memory_rows_end(struct memory_rows *memory);

#endif
