/* Shows the answers to `ranktrace status`, on stdout. */
#ifndef RANKTRACE_CLI_STATUS_H
#define RANKTRACE_CLI_STATUS_H

#include "cli/hang.h"

/* `all` lifts the limits that keep the text to one screen. False is a failure (failure.h). */
bool status_show(const struct running_job *job, bool json, bool all);

/* Which parts the ranks record. */
void status_print_recording(const struct running_job *job);

struct sentences ARRAY_OF(const char *);

void status_print_json(const struct job_state *state, const struct hang *hang,
                       const struct sentences *verdict);

#endif
