/* Other programs: where they are, and what they say. */
#ifndef RANKTRACE_CLI_PROGRAMS_H
#define RANKTRACE_CLI_PROGRAMS_H

#include "core/array.h"

#include <limits.h>

/* The file that execvp would run. */
bool program_find(const char *name, char path[static PATH_MAX]);

/* Runs it without input. Replaces `said` with its stdout and stderr, and a NUL that `count` leaves
 * out. True if it exits with 0. */
bool program_ask(const char *const *arguments, struct bytes *said);

/* The Python for the commands that read a trace. */
bool program_find_python(char python[static PATH_MAX]);

/* With -c or -m Python would look in the working folder first, where a folder named ranktrace or a
 * file named like any module would be taken for it. */
#define WITHOUT_WORKING_FOLDER "import sys; sys.path[:] = filter(None, sys.path); "

#endif
