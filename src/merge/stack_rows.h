/* Makes /stacks from the frames of all ranks, on member 0. The keys already hold the file's
 * numbers. */
#ifndef RANKTRACE_MERGE_STACK_ROWS_H
#define RANKTRACE_MERGE_STACK_ROWS_H

#include "merge/share.h"

/* Names each distinct address once. `leaves` gets each frame's row: its innermost where code was
 * inlined, and its caller's, or -1, where the frame is left out. */
void stack_rows_add(struct share *share, struct dictionary *strings,
                    const struct dictionary *frames, struct ids *leaves);

#endif
