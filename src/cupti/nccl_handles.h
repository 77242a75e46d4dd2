/* The handles that NCCL holds for events. Most are the chained plugin's own, handed through. Where
 * ranktrace needs one too, it is a number that no address can be, and the plugin's is kept here:
 * NCCL names a handle as a parent long after it has stopped it, and never says when it is done with
 * it. Any thread. */
#ifndef RANKTRACE_CUPTI_NCCL_HANDLES_H
#define RANKTRACE_CUPTI_NCCL_HANDLES_H

#include <stdbool.h>
#include <stdint.h>

/* In each, `theirs` is the chained plugin's handle or NULL. The result is never NULL. */
void *nccl_handle_of_event(void *theirs);
void *nccl_handle_of_operation(int64_t id, bool captured, void *theirs);
/* Valid on this thread, until its next launch. */
void *nccl_handle_of_launch(void *theirs);

bool nccl_handle_is_launch(const void *handle);

/* The operation's id, or 0. */
int64_t nccl_handle_operation(const void *handle);

void *nccl_handle_theirs(void *handle);

#endif
