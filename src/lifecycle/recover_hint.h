/* Tells the user the `ranktrace recover` command for the spools that a job leaves. Any thread. */
#ifndef RANKTRACE_LIFECYCLE_RECOVER_HINT_H
#define RANKTRACE_LIFECYCLE_RECOVER_HINT_H

#include "lifecycle/job.h"

/* Says why there is no trace, and the command that makes it from the spools. */
void say_how_to_recover(const struct job *job, const char *why);

/* Says the command that makes one trace of a launch's processes. */
void say_how_to_join(const struct job *job, int ranks);

#endif
