/* Makes the rows of /windows from the journal's account of the switches (core/switches.h). */
#ifndef RANKTRACE_MERGE_WINDOW_ROWS_H
#define RANKTRACE_MERGE_WINDOW_ROWS_H

#include "merge/conversion.h"

/* Once `until` is final. */
void window_rows_add(struct conversion *conversion);

#endif
