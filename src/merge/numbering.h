/* How a member's own numbers become the file's. The members agree on one number for each text,
 * call site, communicator and device, and on where each one's rows lie. */
#ifndef RANKTRACE_MERGE_NUMBERING_H
#define RANKTRACE_MERGE_NUMBERING_H

#include "merge/link.h"
#include "merge/share.h"

struct numbering {
    struct ids strings;
    /* For a table that is the whole job's: the row that each of the member's keys became. */
    struct ids rows[TABLE_COUNT];
    /* The rows of the members before this one, and of all. */
    int64_t before[TABLE_COUNT], total[TABLE_COUNT];
    int64_t epoch;
    struct dictionary all_strings; /* on member 0 */
};

/* For a column of kind EVENT: a reference by the file's own row number, which can name a row of
 * another member. */
static inline int64_t file_row(int64_t row)
{
    return -2 - row;
}

/* All members enter (tree.h). Member 0 gets the rows of the tables that have no rank. */
void numbering_agree(const struct link *link, struct share *share, struct numbering *numbering);

/* Renumbers rows that have been read from the share. */
void numbering_apply(const struct numbering *numbering, enum table table, uint8_t *rows,
                     size_t count);

void numbering_free(struct numbering *numbering);

#endif
