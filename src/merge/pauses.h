/* Plays back what a rank noted while MPI was paused (core/records/pauses.h), so that the operations
 * of its windows get the numbers that they would have had without the pauses. */
#ifndef RANKTRACE_MERGE_PAUSES_H
#define RANKTRACE_MERGE_PAUSES_H

#include "merge/opened.h"
#include "merge/operations.h"

/* False if the record is of another kind. */
bool pauses_take(const struct step *step, struct opened_things *opened,
                 const struct record *record);

/* For a rank whose one thread made both the calls and the edges of the pauses. A coarse counter,
 * such as Arm's, may give the two the same time, and that is then no race. */
void pauses_exclude_edges(struct pauses *pauses);

#endif
