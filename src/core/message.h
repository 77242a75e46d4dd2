/* Lines to the user. Any thread. */
#ifndef RANKTRACE_CORE_MESSAGE_H
#define RANKTRACE_CORE_MESSAGE_H

/* Writes "ranktrace: ...\n" to stderr in one piece, past the program's stdio buffers, with control
 * characters escaped. A stderr that nobody reads any more raises no SIGPIPE. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
