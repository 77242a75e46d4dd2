/* Joins the ranks that share memory or events by CUDA IPC: makes cuda/ipc_links, and gives copies
 * their owners and waits the records of other ranks. */
#ifndef RANKTRACE_MERGE_IPC_LINKS_H
#define RANKTRACE_MERGE_IPC_LINKS_H

#include "merge/link.h"
#include "merge/share.h"

/* All members enter (tree.h), when their ranks are converted and before numbering_agree. Member 0
 * tells the user of memory that was freed while imported. */
void ipc_links_make(const struct link *link, struct share *share);

#endif
