/* Takes annotations from the calling thread to where they belong now: the backlog, the held ones,
 * the thread's lane, or nowhere. Any thread, at any time; errno is kept. It implements nvtx_start
 * and nvtx_stop.
 */
#ifndef RANKTRACE_CUPTI_NVTX_RECORDER_H
#define RANKTRACE_CUPTI_NVTX_RECORDER_H

#include "cupti/nvtx_event.h"
#include "cupti/nvtx_levels.h"

/* False once NVTX's events are sure to be thrown away, and need not be put together. */
bool nvtx_is_wanted(void);

/* Whether they go to a spool right now. */
bool nvtx_is_recording(void);

/* Whether it was stored, or is held. */
bool nvtx_record(const struct nvtx_event *event);
void nvtx_record_end(const struct nvtx_event *event, bool start_was_stored);

/* These fill in the event's level and give it, or -1 for a pop of an empty stack. A push without
 * an event is only counted. */
int nvtx_record_push(struct nvtx_levels *levels, struct nvtx_event *event);
int nvtx_record_pop(struct nvtx_levels *levels, struct nvtx_event *event);

#endif
