/* The commands of the `ranktrace` program. Each takes its own name as argv[0], and gives the exit
 * status. */
#ifndef RANKTRACE_CLI_COMMANDS_H
#define RANKTRACE_CLI_COMMANDS_H

#include <stdbool.h>
#include <string.h>

enum { EXIT_WRONG_CALL = 2, GO_ON = -1 /* from a parser: there is no exit status yet */ };

int command_run(int argc, char **argv);
int command_control(int argc, char **argv); /* start, stop and status */
int command_doctor(int argc, char **argv);
int command_recover(int argc, char **argv);
int command_metrics(int argc, char **argv);
int command_reference(int argc, char **argv);

/* Any command that reads a trace: hands over to the Python package. */
int command_analysis(int argc, char **argv);

static inline bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

#endif
