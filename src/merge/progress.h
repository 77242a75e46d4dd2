/* Tells the user how far a long merge is. A terminal gets one line that is rewritten. A launcher
 * hides the terminal behind a pipe, and a batch job has none: those get a plain line now and then.
 * A thread of its own speaks, since the merging one may wait long. All calls are the merging one's.
 */
#ifndef RANKTRACE_MERGE_PROGRESS_H
#define RANKTRACE_MERGE_PROGRESS_H

#include <stdint.h>

enum merge_step { STEP_READING, STEP_WAITING, STEP_JOINING, STEP_WRITING, STEP_SYNCING };

/* Outside these two the others say nothing. */
void progress_begin(void);
void progress_end(void);

/* One of a step's equal parts begins, with no work expected or done. */
void progress_step(enum merge_step step, int part, int parts);
void progress_expect(int64_t more_work);
void progress_advance(void);

#endif
