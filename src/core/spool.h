/* This process's spool: its files, its header, and the blocks that lanes (lane.h) fill. The
 * lifecycle opens and closes it; everything else is for any thread. Blocks and the header stay
 * mapped until the process ends, since a thread may be inside a call when recording stops. */
#ifndef RANKTRACE_CORE_SPOOL_H
#define RANKTRACE_CORE_SPOOL_H

#include "core/losses.h"
#include "core/spool_format.h"

struct spool_settings {
    const char *parent; /* the folder to make the spool's own folder in */
    int64_t limit;
    uint64_t job;
    int rank, ranks;
    struct clock_pair started;
};

/* The folder that the user chose, or the default if that is "". */
const char *spool_parent(const char *chosen);

/* If the folder cannot be used, that is a failure (failure.h) and a small spool in memory takes its
 * place. False only if there is not even that. */
bool spool_open(const struct spool_settings *settings);

/* From here on a thread of ours writes the full blocks (block_queue.h), until spool_close. */
void spool_start_queue(void);

/* Gives an open spool to another job or rank. Its folder is renamed to match. */
void spool_assign(uint64_t job, int rank, int ranks);

/* NULL unless the spool has been opened. */
struct spool_header *spool_header(void);

/* The spool's own folder, or "" for a spool in memory. */
const char *spool_folder(void);

/* A block that no thread is using, with whatever records it already holds. NULL, with the cause, if
 * there is no room for another. */
struct block_header *spool_take_block(enum loss_cause *cause);
void spool_return_block(struct block_header *block);
struct block_header *spool_journal_block(void);

/* Sends the block to the log and empties it; or leaves it as it is, and gives the cause. */
bool spool_log_block(struct block_header *block, enum loss_cause *cause);

/* Pairs the counter with the kernel's clocks, and saves what is not mapped. The last beat is the
 * end of the recording. One thread at a time. */
void spool_beat(void);

/* Saves what is not mapped, between two beats. */
void spool_save(void);

/* Takes no more blocks. Gives the files' descriptors, for the merge. */
void spool_close(bool complete, int *live_fd, int *log_fd);

/* After spool_close: tells a later `recover` that other ranks may have deleted their spools. */
void spool_mark_merged(void);

/* After spool_close: lets go of the files, and deletes them or not. */
void spool_release(bool remove);

/* In the child of a fork, which must not touch its parent's files. */
void spool_disown(void);

#endif
