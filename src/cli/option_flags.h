/* The flags that stand for the options, before a program and its arguments. */
#ifndef RANKTRACE_CLI_OPTION_FLAGS_H
#define RANKTRACE_CLI_OPTION_FLAGS_H

#include "core/options.h"

struct flags {
    int program; /* its place in argv, or argc if there is none */
    /* A switch whose value the program's name may have been. */
    const struct option_definition *bare;
};

/* Sets the variable of each flag. Gives GO_ON, or the exit status after --help or a bad flag. */
int flags_take(int argc, char **argv, void (*print_help)(void), struct flags *flags);

#endif
