/* The requests that a pause (pause.h) cannot count when they are posted: wildcard receives, whose
 * envelope only their status tells, and persistent ones, whose starts name no envelope. A pause can
 * begin at any moment, so they are known here whether or not MPI is paused. Any thread that is
 * inside an MPI call; errno is kept. */
#ifndef RANKTRACE_PMPI_FOLLOWED_H
#define RANKTRACE_PMPI_FOLLOWED_H

#include "pmpi/envelope.h"
#include "pmpi/mode.h"

struct followed;

/* How many of them are wildcard receives. While there are none, completions need no look. */
extern atomic_int followed_wildcards;

void follow_persistent(unsigned mode, int64_t request);

/* It is posted now, unless follow_persistent has been told of it. */
void follow_wildcard(unsigned mode, int64_t request, const void *place, struct envelope pattern);

/* MPI may have given the request a new handle. */
void followed_started(unsigned mode, int64_t request, int64_t new_request);

/* Before the real calls, while the handle still is this request's. */
void followed_cancel(unsigned mode, int64_t request);
void followed_free(unsigned mode, int64_t request, const void *place);

/* Before a call that may complete these requests, since afterwards another thread may have their
 * handles. Gives a list of the wildcard receives among them, which followed_release ends. */
struct followed *followed_claim(const MPI_Request *requests, int count);
/* Gives what is left of the list. */
struct followed *followed_complete(unsigned mode, struct followed *claimed, int index,
                                   struct complete_record completion);
void followed_release(struct followed *claimed);

/* For the holder of the lock: writes down what has been posted and started in that pause. */
void followed_write(unsigned pause);

#endif
