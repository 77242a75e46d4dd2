/* Where the trace goes. Errors are failures (failure.h). */
#ifndef RANKTRACE_CORE_OUTPUT_PATH_H
#define RANKTRACE_CORE_OUTPUT_PATH_H

#include <limits.h>
#include <stdbool.h>

struct output_names {
    const char *job, *program, *host;
    int rank;
};

/* Fills in %j, %p, %r, %h and %%. Any other percent sign stands for itself. Pure. */
bool output_expand(const char *pattern, const struct output_names *names,
                   char out[static PATH_MAX]);

/* Whether the pattern has %r in it. Pure. */
bool output_names_rank(const char *pattern);

/* Makes "folder/trace-MARK.h5" of "folder/trace.h5". `out` may be `path`. Pure. */
bool output_mark(const char *path, const char *mark, char out[static PATH_MAX]);

/* Makes the path absolute, follows a link to the file that would be replaced, and fails unless a
 * trace could be put there now. */
bool output_resolve(const char *path, char out[static PATH_MAX]);

#endif
