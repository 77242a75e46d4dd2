/* The folder of a spool and its two files (spool_format.h). One thread at a time. Where a function
 * gives false, errno says why, and spool_files_close clears away what was made. */
#ifndef RANKTRACE_CORE_SPOOL_FILES_H
#define RANKTRACE_CORE_SPOOL_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct spool_files {
    char folder[PATH_MAX]; /* "" for files in memory */
    int folder_fd, live_fd, log_fd;
};

#define SPOOL_FILES_CLOSED                                                                         \
    {                                                                                              \
        .folder_fd = -1, .live_fd = -1, .log_fd = -1                                               \
    }

/* In a new folder below `parent`, which is made too if need be. */
bool spool_files_create(struct spool_files *files, const char *parent, uint64_t job, int rank);
bool spool_files_create_in_memory(struct spool_files *files);

/* The name is only for people, so a folder that cannot be renamed stays as it is. */
void spool_files_rename(struct spool_files *files, uint64_t job, int rank);

void spool_files_close(struct spool_files *files, bool remove);

#endif
