/* What a spool must know of the file system that it is on. Any thread. */
#ifndef RANKTRACE_CORE_SPOOL_MEDIUM_H
#define RANKTRACE_CORE_SPOOL_MEDIUM_H

#include <stdbool.h>
#include <stdint.h>

struct spool_medium {
    bool mapped;        /* its files can be mapped safely */
    uint64_t most_used; /* if it is memory: how many bytes of it may be in use; else 0 */
};

struct spool_medium spool_medium_of(int fd);

/* Files in memory count against the job, and a job that runs out is killed. So all that a host's
 * ranks add to such a file system stays within a quarter of the memory that they may use, but for
 * the blocks that are parked by then (block_queue.h). */
bool spool_medium_is_spent(const struct spool_medium *medium, int fd);

#endif
