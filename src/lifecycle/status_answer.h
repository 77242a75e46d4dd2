/* Says where this process's threads are, for `ranktrace status`. For the control thread. */
#ifndef RANKTRACE_LIFECYCLE_STATUS_ANSWER_H
#define RANKTRACE_LIFECYCLE_STATUS_ANSWER_H

#include "core/array.h"

/* Appends the items of core/status_items.h. */
void status_answer(struct bytes *out);

#endif
