/* Lets the ranks of one node share one reading of the commands, through a page of shared memory.
 * None of them leads: the first to find that a reading is due makes it, so a rank that is stopped
 * or dead holds up no other. A rank that cannot have the page reads for itself. For the control
 * thread, and for the thread that starts and ends it. */
#ifndef RANKTRACE_LIFECYCLE_CONTROL_RELAY_H
#define RANKTRACE_LIFECYCLE_CONTROL_RELAY_H

#include "core/control_files.h"

#include <stdatomic.h>

struct relay {
    _Atomic uint32_t changes;         /* a futex */
    _Atomic uint32_t losses;          /* how often the folder was found to be gone */
    _Atomic int64_t read_ns;          /* by the wall clock, as is the next */
    _Atomic int64_t dated_ns;         /* the last sign of life */
    atomic_bool may_complain;         /* of a refused file: once, and only on the node of rank 0 */
    struct control_commands commands; /* a torn one fails its checksum */
};

struct relay *relay_open(uint64_t job, uint64_t node);

/* Takes the page's name away, so that a kill leaves nothing behind. A rank that comes later begins
 * another page. */
void relay_hide(void);
void relay_close(struct relay *relay);

/* True for one caller in each period. */
bool relay_take_turn(_Atomic int64_t *last, int64_t period_ns);

void relay_announce(struct relay *relay);

/* Returns once `changes` is no longer `seen` or the time is over, and may do so early. */
void relay_wait(struct relay *relay, uint32_t seen, int64_t ns);

#endif
