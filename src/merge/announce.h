/* Says the ranks' notes on stderr, each once for the job. */
#ifndef RANKTRACE_MERGE_ANNOUNCE_H
#define RANKTRACE_MERGE_ANNOUNCE_H

#include "merge/link.h"

/* Every rank enters; rank 0 says what has been noted since the last time. */
void announce_notes(const struct link *link);

#endif
