/* Tells what lies inside the windows from what CUPTI delivers beside it: its records come late, and
 * go on for a while after a pause. Work belongs to the call that launched it, so it is told by its
 * correlation id; the rest is told by its time. Any thread. Its lock is never held while another
 * module is called. */
#ifndef RANKTRACE_CUPTI_WINDOW_EDGES_H
#define RANKTRACE_CUPTI_WINDOW_EDGES_H

#include <stdbool.h>
#include <stdint.h>

/* After each change of the switches. */
void edges_follow_switches(void);

/* Whether `part`, gpu or counters, was on at some moment of this span of the local counter. */
bool edges_hold_span(unsigned part, int64_t start, int64_t end);

/* When CUPTI is attached: its ids may begin anew. */
void edges_forget_ids(void);

/* Says whether the work of a call is wanted. Ids that nobody claims go with the one before them.
 * A call that is `entering` is known to be among the latest. */
void edges_claim_id(uint32_t id, bool wanted, bool entering);

/* Whether later work is wanted without a claim. */
bool edges_are_open(void);

bool edges_hold_id(uint32_t id);

#endif
