/* Plays back the lanes of one rank's spool, interleaved in order of time, and hands each record to
 * the part that makes its rows. */
#ifndef RANKTRACE_MERGE_REPLAY_H
#define RANKTRACE_MERGE_REPLAY_H

#include "merge/conversion.h"

void replay(struct conversion *conversion);

#endif
