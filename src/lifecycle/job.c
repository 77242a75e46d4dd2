#include "lifecycle/job.h"

#include "core/failure.h"
#include "core/files.h"
#include "core/message.h"
#include "core/output_path.h"
#include "core/spool.h"
#include "core/text.h"
#include "merge/tree.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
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

static uint64_t new_id(void)
{
    uint64_t id = 0;
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = hash_mix((uint64_t)clock_pair_now().unix_ns, (uint64_t)getpid());
    return id;
}

/* A spawned job inherits its parent's options, and must not replace its parent's trace. */
static bool mark_as_spawned(char path[static PATH_MAX], const char *id)
{
    const char *slash = strrchr(path, '/');
    const char *dot = strrchr(slash ? slash : path, '.');
    int stem = (int)(dot ? dot - path : (ptrdiff_t)strlen(path));
    char marked[PATH_MAX + 32];
    snprintf(marked, sizeof marked, "%.*s-spawned-%s%s", stem, path, id, path + stem);
    return path_join("", marked, path) || fail("the trace's path is too long");
}

static void choose_output(const struct options *options, bool spawned, struct job *job)
{
    static const char *const job_ids[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", NULL};
    char own_id[16];
    char host[HOST_NAME_MAX + 1] = "";
    snprintf(own_id, sizeof own_id, "%08" PRIx32, (uint32_t)(job->id >> 32));
    gethostname(host, sizeof host - 1);
    struct output_names names = {first_set(job_ids, own_id), program_invocation_short_name, host,
                                 0};

    /* In UTC, since asking for the time zone would fix it before the program may have set it. */
    char date[32] = "";
    char preset[64];
    struct tm parts;
    if (gmtime_r(&(time_t){time(NULL)}, &parts))
        strftime(date, sizeof date, "%Y%m%d-%H%M%S", &parts);
    snprintf(preset, sizeof preset, "%%p-%s-%s.h5", date, own_id);

    char expanded[PATH_MAX];
    if (output_expand(options->output[0] ? options->output : preset, &names, expanded) &&
        (!spawned || mark_as_spawned(expanded, own_id)))
        output_resolve(expanded, job->output);
}

void job_agree(const struct link *link, const struct options *options, bool spawned,
               struct job *job)
{
    if (link->member == 0) {
        job->id = new_id();
        job->merge_later = options->merge == MERGE_LATER;
        choose_output(options, spawned, job);
        if (job->merge_later)
            failure_clear();
    }
    tree_broadcast(link, job, sizeof *job);
    tree_agree(link);
}

void job_check_output(struct job *job)
{
    char path[PATH_MAX];
    memcpy(path, job->output, sizeof path);
    if (path[0])
        output_resolve(path, job->output);
    else
        failure_set("RANKTRACE_OUTPUT gives no usable path");
}

const char *job_spool_parent(const struct options *options)
{
    return options->spool[0] ? options->spool : first_set((const char *[]){"TMPDIR", NULL}, "/tmp");
}

void job_say_how_to_recover(const struct job *job, const char *why)
{
    if (!*spool_folder()) {
        say("no trace was written: %s. The spool was in memory, and is lost.", why);
        return;
    }
    char parent[PATH_MAX];
    char program[PATH_MAX] = "ranktrace";
    char resolved[PATH_MAX];
    path_join("", spool_folder(), parent);
    if (path_in_installation("../bin/ranktrace", resolved) && !realpath(resolved, program))
        snprintf(program, sizeof program, "ranktrace");
    struct bytes words[3] = {0};
    if (text_append_quoted(&words[0], program) && text_append_quoted(&words[1], dirname(parent)) &&
        text_append_quoted(&words[2], job->output[0] ? job->output : "trace.h5"))
        say("no trace was written: %s. The spools are kept on each rank's host; with all of them "
            "at "
            "hand, run: %s recover %s --job %016" PRIx64 " -o %s",
            why, words[0].at, words[1].at, job->id, words[2].at);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        ARRAY_FREE(&words[i]);
}
