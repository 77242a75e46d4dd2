/* Reads and writes the events of tasks, whose layout differs in each version of NCCL's interface.
 * Pure. */
#ifndef RANKTRACE_CUPTI_NCCL_TASKS_H
#define RANKTRACE_CUPTI_NCCL_TASKS_H

#include "cupti/nccl_interface.h"

/* What a version does not tell is zero. `peer` is a collective's root. */
struct nccl_task {
    bool message;
    void *plan;
    NCCL_COMM_FIELDS
    NCCL_COLLECTIVE_FIELDS(const char *)
    NCCL_METHOD_FIELDS(const char *)
};

struct nccl_task nccl_task_read(int version, const struct nccl_event *event);

/* For versions before NCCL_FIRST_WITH_CALLS. Leaves the event's type and rank alone. */
void nccl_task_write(int version, const struct nccl_task *task, struct nccl_event *event);

/* The size of so many elements, or -1. */
int64_t nccl_bytes(const char *datatype, size_t count);

#endif
