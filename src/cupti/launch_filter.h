/* Chooses the launches to count, by the kernel's name and by how often it has been launched. No
 * lock. */
#ifndef RANKTRACE_CUPTI_LAUNCH_FILTER_H
#define RANKTRACE_CUPTI_LAUNCH_FILTER_H

#include "core/dictionary.h"

struct launch_filter {
    const char *patterns;
    int64_t first, last; /* launches are numbered from 1 */
    struct dictionary symbols;
    struct longs launches; /* for each symbol; -1 if its name does not match */
};

/* Takes the texts of the two options; `patterns` must last. A bad span is a failure. */
bool launch_filter_open(struct launch_filter *filter, const char *patterns, const char *span);
void launch_filter_close(struct launch_filter *filter);

/* Counts a launch of the kernel with this mangled name. */
bool launch_filter_takes(struct launch_filter *filter, const char *symbol);

#endif
