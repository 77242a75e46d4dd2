/* What the calling thread has already found out about CUDA's handles, so that a call costs no lock
 * and no question to CUPTI. CUDA gives the address of what it destroyed to the next thing that it
 * makes, so then everything is forgotten. Any thread. */
#ifndef RANKTRACE_CUPTI_HANDLE_CACHE_H
#define RANKTRACE_CUPTI_HANDLE_CACHE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct handle_facts {
    int64_t context, handle;
    uint32_t generation;
    uint32_t text, device, context_id, stream_id;
    bool known;
};

/* The thread's entry for the pair, valid until its next lookup. Unless it is `known`, the caller
 * fills it in. `spare` is used if the thread can have no cache. */
struct handle_facts *handle_cache_find(int64_t context, int64_t handle, struct handle_facts *spare);

/* For all threads. */
void handle_cache_forget(void);

extern atomic_uint handle_cache_changes;

/* Changes whenever everything is forgotten. */
static inline uint32_t handle_cache_generation(void)
{
    return atomic_load_explicit(&handle_cache_changes, memory_order_acquire);
}

#endif
