/* Which parts (switches.h) the options want from a rank. Pure. */
#ifndef RANKTRACE_CORE_CHOSEN_PARTS_H
#define RANKTRACE_CORE_CHOSEN_PARTS_H

#include "core/options.h"
#include "core/switches.h"

/* A failure (failure.h) if --parts or --gpu-ranks is bad, or contradicts another option. */
bool chosen_parts_check(const struct options *options);

/* These two take a value that is bad for "all". */
unsigned chosen_parts(const struct options *options);
bool is_gpu_rank(const struct options *options, int rank);

#endif
