/* Runs one of ranktrace's helper programs, which hold the libraries that must stay out of the
 * traced process. The helper has no preload and is no child of the program: it raises no SIGCHLD,
 * and `wait` does not see it. Its stdin, stdout and stderr are one socket; it ends when that is
 * closed. Errors are failures (failure.h). */
#ifndef RANKTRACE_CORE_HELPER_H
#define RANKTRACE_CORE_HELPER_H

#include "core/array.h"

/* Starts lib/ranktrace/<name>. Gives the socket, or -1. */
int helper_start(const char *name, const char *argument);

/* False, and no failure, if the helper has gone: its reply says why. */
bool helper_send(int socket, const void *data, size_t size);

/* Ends the helper's input, appends all that it says and a NUL that `count` leaves out, and closes
 * the socket. Gives up after `patience_ms` of silence, or never if that is -1. */
void helper_finish(int socket, int patience_ms, struct bytes *reply);

#endif
