/* Builds and prints the sentences of the commands. Each function gives a new text that lasts
 * as long as the command. */
#ifndef RANKTRACE_CLI_PHRASES_H
#define RANKTRACE_CLI_PHRASES_H

#include "core/array.h"

const char *phrase(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "rank 2", "ranks 0-3,7", or the first of a long list and their number. They must be in order. */
const char *phrase_of_ranks(const struct ids *ranks);

/* "mpi, cuda", for a set of core/switches.h. */
const char *phrase_of_parts(unsigned parts);

/* "0.4 s", "12 s", "3 min", "2.5 h". */
const char *phrase_of_time(int64_t ns);

/* Writes a line to stdout, with control characters escaped. */
void print_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
