/* A list of keys and values in one text: `size=512,note=warm\, then cold`. A backslash before a
 * comma or a backslash takes it literally, and spaces around a key or a value do not count. Pure;
 * errors are failures (failure.h). */
#ifndef RANKTRACE_CORE_PAIRS_H
#define RANKTRACE_CORE_PAIRS_H

#include "core/array.h"

/* Hands each pair to `take`, in order; with NULL it only checks them. */
bool pairs_read(const char *list, void (*take)(const char *key, const char *value));

/* Appends one KEY=VALUE, with its commas taken literally, and a NUL that `count` leaves out. */
bool pairs_append(struct bytes *list, const char *pair);

#endif
