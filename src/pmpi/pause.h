/* Makes the wrappers follow MPI's switch (core/switches.h).
 *
 * Messages and collectives are joined by their numbers, so a paused rank goes on counting them
 * (tallies.h), follows the requests that it cannot count at once (followed.h), and records the
 * making of communicators, windows, files and persistent requests. It reads no clock for the rest.
 *
 * Only threads that are inside an MPI call touch that state, so it needs a lock only under
 * MPI_THREAD_MULTIPLE. That is why a pause begins and ends with the next call. `mode` is always the
 * one that the caller's call began in. */
#ifndef RANKTRACE_PMPI_PAUSE_H
#define RANKTRACE_PMPI_PAUSE_H

#include "pmpi/envelope.h"
#include "pmpi/mode.h"

/* For the lifecycle: within MPI_Init, and when nothing more is to be recorded. */
void wrappers_start(bool with_queries);
void wrappers_stop(void);

/* Before wrappers_start: `hear` is called at the entry of each of the program's calls of that
 * function, paused or not, and may throw the switches. Both must last. */
void wrappers_watch(const char *function, void (*hear)(void));

/* For a call that finds MODE_SWITCHED or MODE_WATCHES. Gives its mode. */
unsigned pause_attend(const char *function);

/* Whether queries are to be recorded, by the switch itself. */
bool pause_wants_queries(void);

/* A paused call has posted one operation. */
void pause_count(unsigned mode, struct envelope envelope);

/* What the thread records next belongs to a call without a row that began at `start`. */
void pause_begin_records(int64_t start);
void pause_end_records(void);

/* For followed.c. If a window has opened since the call began, unlocking writes down at once what
 * the call has added. */
void pause_lock(void);
void pause_unlock(unsigned mode);
void pause_count_locked(unsigned mode, struct envelope envelope);
void pause_begin_records_locked(void);

#endif
