/* Takes the writing of full blocks off the program's threads, which a slow disk would stall. A
 * block is copied to a parking place, and a thread of ours appends it to the log from there. The
 * places are in the spool's mapped file (spool_format.h), so a block that waits survives a kill,
 * and one that cannot be written stays there for the merge. */
#ifndef RANKTRACE_CORE_BLOCK_QUEUE_H
#define RANKTRACE_CORE_BLOCK_QUEUE_H

#include "core/spool_format.h"

/* The queue's thread calls these. */
struct block_store {
    struct block_header *(*new_place)(void); /* NULL if there is none for now */
    bool (*write)(const struct block_header *block, uint64_t offset);
};

/* For one thread. Blocks that wait at the stop stay in their places. */
void block_queue_start(struct block_store store);
void block_queue_stop(void);

/* Any thread; it never blocks. False if no place is free: the caller then writes the block. */
bool block_queue_add(const struct block_header *block, uint64_t offset);

#endif
