/* Source lines and inlined functions from DWARF, by libdw. A build without libdw finds none. */
#ifndef RANKTRACE_STACK_SYMBOLIZER_DEBUG_INFO_H
#define RANKTRACE_STACK_SYMBOLIZER_DEBUG_INFO_H

#include "stack/symbols.h"

struct debug_info;

/* May give NULL, which debug_info_frames accepts. It lasts until the process ends. */
struct debug_info *debug_info_open(const char *path);

/* Fills in what it knows, outermost first, and gives the number of frames: at least one. The first
 * frame comes with the file's symbol as its function, or NULL. A file's name may be relative to
 * `folder`. */
int debug_info_frames(struct debug_info *info, uint64_t address,
                      struct source_frame frames[static SYMBOLS_MAX_INLINED], const char **folder);

#endif
