/* Numbers the places that a function is called from. Any thread. A site that has been seen before
 * is found without a lock or a write; a new one is described in the journal. Keeps errno. */
#ifndef RANKTRACE_STACK_CALL_SITE_H
#define RANKTRACE_STACK_CALL_SITE_H

#include "core/options.h"
#include "core/tables.h"

/* Once there is a spool, and before any call is recorded. The caller may be within cuInit. */
void call_sites_start(const struct options *options);

/* A recorded function. Its address identifies it. */
struct callee {
    enum table table;
    const char *name, *success;
};

/* The site's id, for call_enter. */
uint32_t call_site(const struct callee *callee, const void *return_address);

#endif
