/* The flags that stand for the options, before a program and its arguments. */
#ifndef RANKTRACE_CLI_OPTION_FLAGS_H
#define RANKTRACE_CLI_OPTION_FLAGS_H

#include "core/options.h"

struct flags {
    int program; /* its place in argv, or argc if there is none */
    bool help;
    const struct option_definition
        *bare; /* a switch whose value the program's name may have been */
};

/* Sets the variable of each flag. A bad one is a failure (failure.h). */
bool flags_take(int argc, char **argv, struct flags *flags);

#endif
