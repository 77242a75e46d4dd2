/* Records NCCL operations, from the events of NCCL's profiler plugin (nccl_plugin.c). Any thread,
 * at any time; errno is kept.
 *
 * From version 5 on, NCCL tells of each operation on the thread that asks for it, and of each
 * launch on the thread that makes it. In all versions a plan and its tasks follow the launch on its
 * thread; but NCCL may leave a plan that needs the proxy thread to a CUDA host function, which runs
 * on a thread of CUDA's, even before the launch, and in a graph at each replay. */
#ifndef RANKTRACE_CUPTI_NCCL_H
#define RANKTRACE_CUPTI_NCCL_H

#include "core/options.h"
#include "cupti/nccl_comms.h"
#include "cupti/nccl_tasks.h"

/* Operations follow the switch of the part cuda, or without CUPTI that of mpi. Between these two
 * there is a spool. The second may come in the child of a fork. */
void nccl_start(const struct options *options);
void nccl_stop(void);

/* Once it has been identified. */
void nccl_record_comm(struct nccl_comm *comm);

/* Gives the operation's id, or 0 if it was not recorded. */
int64_t nccl_record_call(struct nccl_comm *comm, const struct nccl_event *event);

void nccl_launch_begins(struct nccl_comm *comm);
void nccl_launch_ended(void);
void nccl_plan_begins(void);

/* `operation` is from nccl_record_call, in the versions that have calls. */
void nccl_record_task(struct nccl_comm *comm, int64_t operation, const struct nccl_task *task);

#endif
