/* Room for bytes that are put aside: the first SCRATCH_IN_MEMORY in memory, and the rest in a file
 * without a name. Errors are failures (failure.h). One thread. */
#ifndef RANKTRACE_MERGE_SCRATCH_H
#define RANKTRACE_MERGE_SCRATCH_H

#include "core/array.h"

enum { SCRATCH_IN_MEMORY = 1 << 20 };

struct scratch {
    const char *const *folders; /* where to try to put the file; ends with NULL */
    int fd;
    uint8_t *memory;
    uint64_t end;
};

static inline struct scratch scratch_in(const char *const *folders)
{
    return (struct scratch){.folders = folders, .fd = -1};
}

/* The offset of so much new room. A write or a read stays within one claim. */
uint64_t scratch_claim(struct scratch *scratch, size_t size);
bool scratch_write(struct scratch *scratch, uint64_t offset, const void *data, size_t size);
bool scratch_read(const struct scratch *scratch, uint64_t offset, void *data, size_t size);
void scratch_free(struct scratch *scratch);

#endif
