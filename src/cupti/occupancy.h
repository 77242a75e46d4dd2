/* How many blocks of a kernel fit on a multiprocessor, by the toolkit's own calculator. */
#ifndef RANKTRACE_CUPTI_OCCUPANCY_H
#define RANKTRACE_CUPTI_OCCUPANCY_H

#include <stdint.h>

struct kernel_demand {
    int32_t device, threads, registers, static_shared, dynamic_shared;
    int32_t carveout; /* in per cent, or -1 */
};

/* All zeros to begin with. One thread. */
struct occupancy_cache {
    struct {
        struct kernel_demand demand;
        int32_t blocks;
    } entries[64];
};

/* Once for each GPU, on a thread that may call the driver. */
void occupancy_learn_device(int ordinal, int device);

/* 0 if it is unknown, as for a GPU that is newer than the build's toolkit. Any thread. */
int occupancy_blocks(struct occupancy_cache *cache, const struct kernel_demand *demand);

#endif
