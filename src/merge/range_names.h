/* Turns the names of one rank's annotations into strings of the share, within a budget: every
 * different name stays in memory until the trace is written, and programs make millions. Past the
 * budget, a new name has each of its numbers replaced by #, which is what makes most of them
 * differ. Those names have a small budget of their own. All zeros to begin with. */
#ifndef RANKTRACE_MERGE_RANGE_NAMES_H
#define RANKTRACE_MERGE_RANGE_NAMES_H

#include "merge/conversion.h"

struct range_names {
    bool budgeted;
    int64_t whole_left, abridged_left;
    int64_t abridged; /* rows */
    struct bytes clean;
};

struct range_name {
    int32_t string;
    bool abridged;
};

struct range_name range_names_add(struct conversion *conversion, struct range_names *names,
                                  const void *name, size_t size);

/* Notes how many rows were abridged, and frees the state. */
void range_names_end(struct conversion *conversion, struct range_names *names);

#endif
