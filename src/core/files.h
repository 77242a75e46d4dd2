/* Whole reads and writes on descriptors, and the paths of ranktrace's own files. Any thread. */
#ifndef RANKTRACE_CORE_FILES_H
#define RANKTRACE_CORE_FILES_H

#include "core/array.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False with errno set. Passing RLIMIT_FSIZE is EFBIG, and never the signal that would kill the
 * program. */
bool file_write_at(int fd, const void *data, size_t size, uint64_t offset);
bool file_reserve(int fd, uint64_t offset, size_t size);

/* The number of bytes read: fewer than `size` at the end of the file or after an error. */
size_t file_read_at(int fd, void *data, size_t size, uint64_t offset);
size_t file_read(int fd, void *data, size_t size);

/* Replaces `into` with the file and a NUL that `count` leaves out. Gives the text, or "". */
const char *proc_read(const char *path, struct bytes *into);

/* Of /proc/PID/stat, counted from 1. */
enum stat_field { STAT_STATE = 3, STAT_PARENT = 4, STAT_THREADS = 20, STAT_START = 22 };

/* Where a field of that text begins, or "". */
const char *proc_stat_field(const char *stat, enum stat_field number);

/* `path` made absolute against the working folder. False if that does not fit. */
bool path_absolute(const char *path, char out[static PATH_MAX]);
bool path_join(const char *folder, const char *name, char out[static PATH_MAX]);

/* The running executable; empty if unknown. */
void path_of_program(char out[static PATH_MAX]);

/* The file that is mapped at the address. The loader's name for a library may be relative to a
 * folder that the program has since left; this is not. */
bool path_of_mapping(uintptr_t address, char out[static PATH_MAX]);

/* `name` under the lib folder of the installation that the calling code belongs to. */
bool path_in_installation(const char *name, char out[static PATH_MAX]);

#endif
