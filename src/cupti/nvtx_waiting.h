/* An annotation that waits in memory, with its thread and its time, to be written later by any
 * thread. */
#ifndef RANKTRACE_CUPTI_NVTX_WAITING_H
#define RANKTRACE_CUPTI_NVTX_WAITING_H

#include "cupti/nvtx_event.h"

/* Before a recording it is not known which of the two will be the local counter. */
struct stamp {
    int64_t processor, monotonic;
};

struct waiting {
    struct waiting *next, *previous;
    struct nvtx_event event;
    struct attributes_record attributes;
    struct stamp stamp;
    int32_t tid;
    char name[];
};

/* In the order of their making. All zeros is empty. */
struct waiting_list {
    struct waiting *first, *last;
    size_t size; /* in bytes */
};

struct stamp stamp_now(void);

/* Once the counter is chosen. */
int64_t stamp_counter(struct stamp stamp);

/* Copies the event. False if the list would outgrow the limit, or memory has run out. */
bool waiting_append(struct waiting_list *list, const struct nvtx_event *event, int32_t tid,
                    size_t limit);
void waiting_drop(struct waiting_list *list, struct waiting *waiting);

/* A lane that holds no thread's own records. All zeros to begin with. */
struct late_lane {
    struct lane lane;
    int32_t tid;
};

/* In order of time. The recording is dated back to a row that began before it. */
void waiting_write(struct late_lane *late, const struct waiting *waiting);

#endif
