#include "lifecycle/job.h"

#include "core/clock.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/hash.h"
#include "core/notes.h"
#include "core/output_path.h"
#include "merge/tree.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static const char *first_set(const char *const *variables, const char *otherwise)
{
    for (; *variables; variables++) {
        const char *value = getenv(*variables);
        if (value && *value)
            return value;
    }
    return otherwise;
}

uint64_t job_new_id(void)
{
    uint64_t id = 0;
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = hash_mix((uint64_t)clock_pair_now().unix_ns, (uint64_t)getpid());
    return id;
}

static bool expand_output(const struct options *options, uint64_t id, int rank,
                          char out[static PATH_MAX])
{
    static const char *const job_ids[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", NULL};
    char own_id[16];
    char host[HOST_NAME_MAX + 1] = "";
    snprintf(own_id, sizeof own_id, "%08" PRIx32, (uint32_t)(id >> 32));
    gethostname(host, sizeof host - 1);
    struct output_names names = {first_set(job_ids, own_id), program_invocation_short_name, host,
                                 rank};

    /* In UTC, since asking for the time zone would fix it before the program may have set it. */
    char date[32] = "";
    char preset[64];
    struct tm parts;
    if (gmtime_r(&(time_t){time(NULL)}, &parts))
        strftime(date, sizeof date, "%Y%m%d-%H%M%S", &parts);
    snprintf(preset, sizeof preset, "%%p-%s-%s.h5", date, own_id);
    return output_expand(options->output[0] ? options->output : preset, &names, out);
}

/* A job that the program has started inherits its options, and must not replace its trace. */
static void choose_output(const struct options *options, const struct role *role, bool spawned,
                          struct job *job)
{
    char path[PATH_MAX];
    char mark[32];
    snprintf(mark, sizeof mark, "%s-%08" PRIx32, spawned ? "spawned" : "process",
             (uint32_t)(job->id >> 32));
    if (expand_output(options, job->id, 0, path) &&
        (!(spawned || role->is_helper) || output_mark(path, mark, path)))
        output_resolve(path, job->output);
}

/* A default is no wish: launchers pass variables to some hosts only. */
static void note_overruled(const struct link *link, const struct options *options,
                           const struct job *job)
{
    uint64_t own = hash_bytes(options->output, strlen(options->output));
    uint64_t first = own;
    tree_broadcast(link, &first, sizeof first);
    if (options->output[0] && own != first)
        note("RANKTRACE_OUTPUT is ignored: it differs from rank 0's, and the job has one trace, %s",
             job->output);
    if (options->merge == MERGE_LATER && !job->merge_later)
        note("RANKTRACE_MERGE=later is ignored: rank 0's value counts for the job");
}

void job_agree(const struct link *link, const struct options *options, const struct role *role,
               bool spawned, struct job *job)
{
    if (link->member == 0) {
        job->id = job_new_id();
        job->merge_later = options->merge == MERGE_LATER;
        choose_output(options, role, spawned, job);
        if (job->merge_later)
            failure_clear();
    }
    tree_broadcast(link, job, sizeof *job);
    note_overruled(link, options, job);
    tree_agree(link);
}

void job_assume(const struct options *options, const struct role *role, struct job *job,
                char own_output[static PATH_MAX])
{
    const struct launch *launch = &role->launch;
    bool is_one_of_several = launch->ranks > 1 && !launch->may_be_script;
    job->id = role_is_rank(role) ? launch->job : job_new_id();
    job->merge_later = options->merge == MERGE_LATER;

    char path[PATH_MAX];
    char mark[32];
    snprintf(mark, sizeof mark, "rank%d", launch->rank);
    bool names_rank = output_names_rank(options->output);
    if (!expand_output(options, job->id, 0, path) ||
        (is_one_of_several && names_rank && !output_mark(path, "joined", path)) ||
        !path_absolute(path, job->output))
        job->output[0] = 0;
    if (!expand_output(options, job->id, launch->ranks ? launch->rank : 0, path) ||
        (is_one_of_several && !names_rank && !output_mark(path, mark, path)) ||
        !path_absolute(path, own_output))
        own_output[0] = 0;
    failure_clear();
}

void job_check_output(char output[static PATH_MAX])
{
    char path[PATH_MAX];
    memcpy(path, output, sizeof path);
    if (path[0])
        output_resolve(path, output);
    else
        failure_set("RANKTRACE_OUTPUT gives no usable path");
}
