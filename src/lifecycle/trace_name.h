/* Lets the processes of one run share one RANKTRACE_OUTPUT. A trace that is older than the run is
 * replaced, and one of this run never is. For the thread that ends the recording. */
#ifndef RANKTRACE_LIFECYCLE_TRACE_NAME_H
#define RANKTRACE_LIFECYCLE_TRACE_NAME_H

#include "lifecycle/role.h"

#include <limits.h>

/* A name like `path` that no other process has. False is a failure (failure.h). */
bool trace_name_own(const char *path, char out[static PATH_MAX]);

/* Before `path` is replaced: if it is the trace of a helper of this process, which ended too early
 * to know that, gives it a name of its own and says so. */
void trace_name_clear(const char *path, const struct role *role);

/* Sets a new trace's time by this host's clock, which a file server's need not agree with. */
void trace_name_date(const char *path);

/* Moves the trace `own` to `path`, unless that is another process's. Gives where it is then. */
const char *trace_name_claim(const char *own, const char *path, const struct role *role);

#endif
