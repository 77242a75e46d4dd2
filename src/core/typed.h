/* Words as people type and paste them. Pure; any thread. */
#ifndef RANKTRACE_CORE_TYPED_H
#define RANKTRACE_CORE_TYPED_H

#include <stddef.h>

/* Moves past the spaces and line ends around a value, and a pair of quotes that no shell has
 * removed. Gives the length of what is left. */
size_t typed_trim(const char **text);

/* How far a typed name is from a real one, in lower case: 0 if it is the same, and TYPED_UNLIKE if
 * it is not worth suggesting. */
enum { TYPED_UNLIKE = 4 };
size_t typed_distance(const char *typed, size_t length, const char *name);

#endif
