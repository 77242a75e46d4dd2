/* How deep the calling thread is in each of its stacks. NVTX returns these levels to the program,
 * so they are counted whether or not anything is recorded. errno is kept. */
#ifndef RANKTRACE_CUPTI_NVTX_LEVELS_H
#define RANKTRACE_CUPTI_NVTX_LEVELS_H

#include <stdint.h>

struct nvtx_levels {
    uint32_t open;
    uint32_t stored; /* no push that is open at this level or deeper was stored */
};

/* Valid until the thread's next call of this. NULL when memory runs out. */
struct nvtx_levels *nvtx_levels_of_domain(uint32_t domain);

/* The stack of ranktrace_push_id. */
struct nvtx_levels *nvtx_levels_of_ids(void);

#endif
