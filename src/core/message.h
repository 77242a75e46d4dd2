/* Lines to the user. Any thread. */
#ifndef RANKTRACE_CORE_MESSAGE_H
#define RANKTRACE_CORE_MESSAGE_H

#include <stdbool.h>

/* Writes "ranktrace: ...\n" to stderr in one piece, past the program's stdio buffers, with control
 * characters escaped. A stderr that nobody reads any more raises no SIGPIPE. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a terminal: replaces the last such line with a short text of our own; "" wipes it. */
void say_in_place(const char *text);

/* For what all ranks find when they have no link to each other: only the one that the launcher
 * calls rank 0 says it. */
#define say_once_unlinked(...) (is_launchers_first() ? say(__VA_ARGS__) : (void)0)
bool is_launchers_first(void);

#endif
