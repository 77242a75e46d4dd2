/* How an option is shown to people, in --help and in the reference. */
#ifndef RANKTRACE_CLI_OPTION_HELP_H
#define RANKTRACE_CLI_OPTION_HELP_H

#include "core/options.h"

/* "--pc-sampling"; valid until the next call. */
const char *option_flag(const struct option_definition *option);

/* "PATH", "SIZE", "off|continuous|serialized". */
const char *option_values(const struct option_definition *option);

void print_option_help(void);

#endif
