/* The hidden file beside the trace that the writer fills, and that takes the trace's name only when
 * it is whole and on the disk. Errors are failures (failure.h). */
#ifndef RANKTRACE_MERGE_WRITER_DRAFT_H
#define RANKTRACE_MERGE_WRITER_DRAFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Also deletes the drafts of the same trace whose writers were killed. `output` must last. */
bool draft_create(const char *output);
const char *draft_path(void);
void draft_has_grown(size_t size);

bool draft_publish(int64_t *size);
void draft_remove(void);

#endif
