/* Says what a thread does and what a hang comes down to. The texts are as those of phrases.h. */
#ifndef RANKTRACE_CLI_STATUS_PHRASES_H
#define RANKTRACE_CLI_STATUS_PHRASES_H

#include "cli/status.h"

/* "in MPI_Recv for 3 s, from solve (app.c:41)", where `time` is "3 s". */
const char *phrase_of_thread(const struct thread_status *thread, const char *time);

/* "a message from rank 1 (tag 5, MPI_COMM_WORLD)" */
const char *phrase_of_wait(const struct job_state *state, const struct wait *wait);

void phrase_verdict(const struct job_state *state, const struct hang *hang, struct sentences *out);

#endif
