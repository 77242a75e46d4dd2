/* Of the spools that `ranktrace recover` has found, chooses those of one run of one job, and says
 * what it leaves out. Errors are failures (failure.h). */
#ifndef RANKTRACE_CLI_SPOOL_CHOICE_H
#define RANKTRACE_CLI_SPOOL_CHOICE_H

#include "core/array.h"
#include "core/spool_format.h"

struct found_spool {
    char *folder;
    bool merged, has_final_clock;
    uint64_t former_job, job;
    int32_t rank, ranks;
    uint64_t progress; /* of several copies of one spool, the latest counts */
    int64_t started_ns, ended_ns;
    struct spool_unlinked unlinked;
};

struct found_spools ARRAY_OF(struct found_spool);
struct chosen_spools ARRAY_OF(const struct found_spool *); /* by rank; NULL where there is none */

/* `found` must not be empty. */
bool spools_choose(const struct found_spools *found, struct chosen_spools *chosen);

/* The spool that is to define the clock, or NULL. In an MPI job it is rank 0's. Otherwise it is the
 * longest recording that read the lowest rank's counter, since that tells the counter's rate best.
 */
const struct found_spool *spools_clock_reference(const struct chosen_spools *chosen);

#endif
