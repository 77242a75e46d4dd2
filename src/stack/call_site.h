/* Numbers the places that a function is called from: the call site, or with RANKTRACE_STACKS the
 * whole stack. Any thread. A place that has been seen before is found without a lock or a write; a
 * new one is described in the journal. Keeps errno. */
#ifndef RANKTRACE_STACK_CALL_SITE_H
#define RANKTRACE_STACK_CALL_SITE_H

#include "core/options.h"
#include "core/tables.h"
#include "stack/id_table.h"
#include "stack/images.h"

/* Once there is a spool, and before any call is recorded; again does no harm. The caller may be
 * within cuInit. */
void call_sites_start(const struct options *options);

bool call_sites_have_stacks(void);

/* A recorded function. Its address identifies it. */
struct callee {
    enum table table;
    const char *name, *success;
};

/* By callee and return address. One in a library that can be unloaded carries the number of its
 * image, which only call_site_find can tell. */
extern struct id_table sites_by_address;
uint32_t call_site_find(const struct callee *callee, uintptr_t return_address);

/* The site's id, for call_enter. The calling thread is within that call. */
static inline uint32_t call_site(const struct callee *callee, const void *return_address)
{
    uint32_t site = id_table_find(&sites_by_address, (uintptr_t)callee, (uintptr_t)return_address);
    return __builtin_expect(site != 0, 1) ? site
                                          : call_site_find(callee, (uintptr_t)return_address);
}

/* The same from a CUPTI callback, where only the stack tells the caller: without stacks the site
 * has no place. `of_runtime` says that the function is the CUDA runtime's. */
uint32_t call_site_by_stack(const struct callee *callee, bool of_runtime);

/* The innermost native frames of a site. Slow. */
size_t call_site_frames(uint32_t site, code_address *frames, size_t most);

#endif
