/* The executables and libraries that are loaded in this process. Any thread. */
#ifndef RANKTRACE_STACK_MODULES_H
#define RANKTRACE_STACK_MODULES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum { BUILD_ID_SIZE = 129 };

struct module {
    char path[PATH_MAX];
    char build_id[BUILD_ID_SIZE]; /* in hexadecimal; may be empty */
    uintptr_t bias;               /* what the loader added to the file's addresses */
};

bool module_containing(uintptr_t address, struct module *module);

/* A dlopen handle for the first loaded library through which `symbol` can be found, whether or not
 * it is in the global scope. Our own library does not count. NULL if there is none. */
void *module_defining(const char *symbol);

/* What stands for the build id of a file that has none: its size and when it was written. */
void stamp_of_file(const struct stat *status, char out[static BUILD_ID_SIZE]);

/* Looks for the build id among the ELF notes at `notes`. Gives its place, or NULL.
 * Async-signal-safe. */
const void *build_id_from_notes(const void *notes, size_t size, char out[static BUILD_ID_SIZE]);

#endif
