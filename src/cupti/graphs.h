/* Follows stream capture and the making of graph nodes. Any thread of the program. */
#ifndef RANKTRACE_CUPTI_GRAPHS_H
#define RANKTRACE_CUPTI_GRAPHS_H

#include "cupti/vendor.h"

/* After a call that began a capture or tried to end one. */
void graphs_capture_begun(void);
void graphs_capture_ended(int result);

bool graphs_any_capture(void);

/* Whether what was just put into the stream, which must be valid, went into a graph. */
bool graphs_capturing(void *stream, bool per_thread);

/* Work carries the id of a node of the executable graph, which is a clone of the node that the
 * program made. `original` is NULL for a new one. */
void graphs_record_node(CUgraphNode node, CUgraphNode original);

/* Whether the program has been seen to instantiate or launch one. */
void graphs_mark_used(void);
bool graphs_are_used(void);

/* After a time in which their ends went unheard. */
void graphs_forget_captures(void);

#endif
