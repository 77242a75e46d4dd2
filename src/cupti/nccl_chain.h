/* NCCL loads one profiler plugin. This passes its events on to the one that it would have loaded
 * without ranktrace, as NCCL would: those that the plugin's mask asks for, in the newest version
 * that both know. Contexts and handles here are that plugin's. Any thread. */
#ifndef RANKTRACE_CUPTI_NCCL_CHAIN_H
#define RANKTRACE_CUPTI_NCCL_CHAIN_H

#include "cupti/nccl_comms.h"
#include "cupti/nccl_interface.h"

/* By this name a plugin is known for ranktrace, and not chained to. */
#define NCCL_OWN_NAME "ranktrace"

/* Loads the plugin if this is the first communicator. Trouble is a note. */
void nccl_chain_init(struct nccl_comm *comm, const char *name, void *logger);
void nccl_chain_finalize(struct nccl_comm *comm);

/* The events that the plugin asks for. It may change its mind at any time. */
int nccl_chain_mask(void);

/* The event's parents must be the plugin's handles. Gives its handle for this one, or NULL. */
void *nccl_chain_start(int version, void *context, struct nccl_event *event);

/* These two do nothing for a NULL handle. */
void nccl_chain_stop(void *handle);
void nccl_chain_change_state(int version, void *handle, int state, void *arguments);

#endif
