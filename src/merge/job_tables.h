/* Makes the tables that belong to the whole job from the joined dictionaries, on member 0. The keys
 * already hold the file's numbers. */
#ifndef RANKTRACE_MERGE_JOB_TABLES_H
#define RANKTRACE_MERGE_JOB_TABLES_H

#include "merge/share.h"

void job_tables_add_comms(struct share *share, const struct dictionary *groups,
                          const struct dictionary *comms);

/* Windows or files. */
void job_tables_add_opened(struct share *share, enum table table, const struct dictionary *opened);

/* A name is each rank's own; the lowest rank's counts. */
void job_tables_set_names(struct share *share, enum table table, const struct dictionary *names);

#endif
