/* Room for bytes that are put aside: in slabs of memory while there are any to be had, and from
 * then on in a file without a name. Errors are failures (failure.h). One thread. */
#ifndef RANKTRACE_MERGE_SCRATCH_H
#define RANKTRACE_MERGE_SCRATCH_H

#include "core/array.h"

/* Each scratch has one slab for certain, and all of a thread's share SCRATCH_SLABS more. */
enum { SCRATCH_SLAB_SIZE = 256 << 10, SCRATCH_SLABS = 128 };

struct scratch {
    const char *const *folders; /* where to try to put the file; ends with NULL */
    int fd;
    size_t slab_count;
    uint8_t *slabs[1 + SCRATCH_SLABS];
    uint64_t end;
};

static inline struct scratch scratch_in(const char *const *folders)
{
    return (struct scratch){.folders = folders, .fd = -1};
}

/* The offset of new room, of at most a slab. A write or a read stays within one claim. */
uint64_t scratch_claim(struct scratch *scratch, size_t size);
bool scratch_write(struct scratch *scratch, uint64_t offset, const void *data, size_t size);
bool scratch_read(const struct scratch *scratch, uint64_t offset, void *data, size_t size);
void scratch_free(struct scratch *scratch);

#endif
