/* Changes to the environment that the next program will get. */
#ifndef RANKTRACE_CLI_ENVIRONMENT_H
#define RANKTRACE_CLI_ENVIRONMENT_H

#include <stdbool.h>

/* Puts `entry` at the front of a list separated by colons. False when memory runs out. */
bool environment_prepend(const char *variable, const char *entry);

/* False is a failure (failure.h). */
bool environment_set(const char *variable, const char *value);

#endif
