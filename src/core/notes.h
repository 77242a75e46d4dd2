/* What was asked for and is not recorded, and why. A note goes into the trace, and waits here to be
 * said once for the whole job (merge/announce.h). Any thread. */
#ifndef RANKTRACE_CORE_NOTES_H
#define RANKTRACE_CORE_NOTES_H

#include "core/dictionary.h"

/* "What is missing: why; what to do", with nothing that differs from rank to rank. Repeats are
 * dropped. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* If there is a failure (failure.h), notes "consequence: cause" and clears it. */
void note_failure(const char *consequence);

/* The same, for what should not wait for the job's end: the launcher's first rank also says it now,
 * and then it is not announced. */
void note_failure_at_once(const char *consequence);
bool note_was_said(const char *text);

/* Notes made before this call are kept in memory, since there is no spool for them yet. */
void notes_begin_storing(void);

/* Adds the notes that were not taken before. */
void notes_take(struct dictionary *into);

#endif
