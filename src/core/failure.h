/* The first thing that went wrong on this thread, in words for the user. Like errno it is set where
 * the trouble is met and read where a piece of work ends, so the code between need only stop. */
#ifndef RANKTRACE_CORE_FAILURE_H
#define RANKTRACE_CORE_FAILURE_H

#include <stdbool.h>

enum { FAILURE_SIZE = 1024 };

/* Keeps the text unless an earlier failure stands. */
void failure_set(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For `return fail(...)`. */
#define fail(...) (failure_set(__VA_ARGS__), false)

/* NULL if nothing has failed. */
const char *failure(void);
void failure_clear(void);

#endif
