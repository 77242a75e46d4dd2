/* The lane for what other records refer to, or what happens once: texts, call sites, notes and
 * descriptions. It is shared under a lock, and the spool's limit does not apply to it. Any thread;
 * errno is kept.
 *
 * If a definition cannot be stored, its id is 0 and the calling thread's own lane stops, so that
 * the records that would have needed it are counted as lost. */
#ifndef RANKTRACE_CORE_JOURNAL_H
#define RANKTRACE_CORE_JOURNAL_H

#include "core/lane.h"

/* Equal bytes get equal ids. NULL and "" are 0. */
uint32_t journal_text(const char *text);
uint32_t journal_bytes(const void *data, size_t size);

/* These two fill in the record's id. */
uint32_t journal_frame(struct frame_record frame);
uint32_t journal_site(enum table table, const char *name, const char *success, uint32_t frame);

/* For any other record: put_device(journal_lock(), ...), then journal_unlock(). Intern its texts
 * beforehand. */
struct lane *journal_lock(void);
void journal_unlock(void);

#endif
