/* CUPTI's life in the process: attached, resting during a pause, released on request, attached
 * again before the next window, and ended. Any thread, unless a function says otherwise. */
#ifndef RANKTRACE_CUPTI_ATTACHMENT_H
#define RANKTRACE_CUPTI_ATTACHMENT_H

#include "core/options.h"

/* Once, after vendor_load. False with a failure (core/failure.h). The options must last. */
bool attachment_start(const struct options *options, bool inside_cuda);

/* Whether CUPTI may be called: any call would bring a released one back to life. */
bool attachment_is_usable(void);

/* Whether it also records GPU work. */
bool attachment_collects(void);

/* From the heartbeat: takes what the GPUs have finished, and does what a pause leaves to do. */
void attachment_collect(void);
void attachment_tend(void);

/* As gpu_detach_soon and gpu_is_detached. */
void attachment_release_soon(void);
bool attachment_is_released(void);

/* From the exit callback of an outermost call, the one place where CUPTI can be released. */
void attachment_release_if_due(void);

/* CUPTI has shut itself down. */
void attachment_broke(void);

/* MPI_Finalize may come from an exit handler, after CUDA and CUPTI have run theirs. One that is
 * registered later runs before those, so this is due whenever either has come up. */
void attachment_end_at_exit(void);

/* As gpu_stop and gpu_disown. */
void attachment_stop(void);
void attachment_disown(void);

#endif
