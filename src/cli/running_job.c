#include "cli/running_job.h"

#include "core/failure.h"
#include "core/files.h"
#include "core/message.h"
#include "merge/spool_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct running_jobs ARRAY_OF(struct running_job);

size_t running_job_count(const struct running_job *job, enum presence presence)
{
    size_t count = 0;
    for (size_t i = 0; i < job->ranks.count; i++)
        count += job->ranks.at[i].presence == presence;
    return count;
}

/* A killed job with the same id may have left members behind; the living count. */
static void add_member(struct running_job *job, const struct control_member *member, bool here)
{
    if (member->rank < 0 || member->rank >= member->ranks || member->ranks > SPOOL_MAX_RANKS ||
        !ARRAY_REACH(&job->ranks, member->ranks - 1))
        return;
    enum presence presence = member->left                               ? RANK_LEFT
                             : here && !control_member_is_alive(member) ? RANK_DEAD
                                                                        : RANK_SILENT;
    struct job_rank *rank = &job->ranks.at[member->rank];
    if (presence < rank->presence)
        return;
    *rank = (struct job_rank){.presence = presence, .host = member->host, .pid = member->pid};
    job->lives_here |= here && presence == RANK_SILENT;
    job->is_helper = member->is_helper;
    if (!job->output || member->rank == 0)
        job->output = member->output;
}

/* By the file server's clock, which is the one that dates the files. */
static bool shows_life(int folder, const char *list)
{
    struct stat now;
    struct stat then;
    return futimens(folder, NULL) != 0 || fstat(folder, &now) != 0 ||
           fstatat(folder, list, &then, 0) != 0 ||
           now.st_mtime - then.st_mtime < 10 * CONTROL_SIGN_OF_LIFE_NS / SECOND_NS;
}

/* False if the job is over. */
static bool read_members(struct running_job *job)
{
    char own[32];
    snprintf(own, sizeof own, CONTROL_MEMBERS "%016" PRIx64, control_node());
    DIR *listing = control_list(job->folder);
    bool lives_elsewhere = false;
    for (const char *name; listing && (name = control_next(listing, CONTROL_MEMBERS));) {
        struct bytes file = {0};
        struct control_members members = {0};
        bool here = strcmp(name, own) == 0;
        if (!control_read(job->folder, name, &file) && errno == ENOENT)
            failure_clear();
        control_take_members(&file, &members);
        for (size_t i = 0; i < members.count; i++)
            add_member(job, &members.at[i], here);
        lives_elsewhere = lives_elsewhere || (!here && shows_life(job->folder, name));
        job->nodes++;
        ARRAY_FREE(&members);
    }
    if (listing)
        closedir(listing);
    return job->lives_here || lives_elsewhere;
}

/* Removing a folder can do no harm: ranks that are alive after all make it again. */
static void consider(const char *parent, const char *name, struct running_jobs *jobs)
{
    char path[PATH_MAX];
    struct running_job job = {.folder =
                                  path_join(parent, name, path) ? control_open_folder(path) : -1};
    snprintf(job.id, sizeof job.id, "%s", name + strlen(CONTROL_PREFIX));
    if (job.folder < 0) {
        if (errno == ENOENT)
            failure_clear();
        return;
    }
    bool alive = read_members(&job);
    if (!failure() && !alive && job.ranks.count)
        control_remove_folder(job.folder, path);
    if (!failure() && alive && job.ranks.count && ARRAY_PUSH(jobs, job))
        return;
    close(job.folder);
    ARRAY_FREE(&job.ranks);
}

/* What is refused matters only if nothing else is found: it may be another user's job. */
static bool list_jobs(const char *folder, const char *id, struct running_jobs *jobs)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return fail("cannot read %s: %s", folder, strerror(errno));
    char refusal[FAILURE_SIZE] = "";
    for (const char *name; (name = control_next(listing, CONTROL_PREFIX));) {
        if (strncmp(name + strlen(CONTROL_PREFIX), id, strlen(id)) == 0)
            consider(folder, name, jobs);
        if (failure())
            snprintf(refusal, sizeof refusal, "%s", failure());
        failure_clear();
    }
    closedir(listing);
    return jobs->count || !*refusal || fail("%s", refusal);
}

void running_jobs_clear_away(const char *trace)
{
    char path[PATH_MAX];
    struct running_jobs jobs = {0};
    if (path_absolute(trace, path))
        list_jobs(dirname(path), "", &jobs);
    failure_clear();
    ARRAY_FREE(&jobs);
}

static void keep_if(struct running_jobs *jobs, bool (*wanted)(struct running_job *, const char *),
                    const char *argument)
{
    size_t kept = 0;
    for (size_t i = 0; i < jobs->count; i++)
        if (wanted(&jobs->at[i], argument))
            jobs->at[kept++] = jobs->at[i];
    jobs->count = kept;
}

/* The folder is the same, by whatever path the job knows it. */
static bool writes(struct running_job *job, const char *name)
{
    const char *slash = strrchr(job->output, '/');
    return strcmp(slash ? slash + 1 : job->output, name) == 0;
}

/* One that was killed on other nodes a moment ago looks like one that runs. */
static bool is_running(struct running_job *job, const char *unused)
{
    (void)unused;
    bool running =
        job->lives_here ||
        (running_job_ask(job, (struct control_command){.verb = CONTROL_STATUS}, 2 * SECOND_NS) &&
         running_job_count(job, RANK_ANSWERED));
    failure_clear();
    return running;
}

static bool is_no_helper(struct running_job *job, const char *unused)
{
    (void)unused;
    return !job->is_helper;
}

static bool name_choices(const struct running_jobs *jobs)
{
    char list[FAILURE_SIZE] = "";
    for (size_t i = 0; i < jobs->count && i < 6; i++) {
        const struct running_job *job = &jobs->at[i];
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%.8s (%zu rank%s, %s)", i ? ", " : "", job->id,
                 job->ranks.count, job->ranks.count == 1 ? "" : "s", job->output);
    }
    return fail("%zu jobs are running there; name the trace, or choose with --job: %s%s",
                jobs->count, list, jobs->count > 6 ? " and more" : "");
}

bool running_job_find(const char *where, const char *id, struct running_job *job)
{
    char path[PATH_MAX];
    char copy[PATH_MAX];
    struct stat status;
    if (!realpath(where, path) && !path_absolute(where, path))
        return fail("the path is too long");
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    memcpy(copy, path, sizeof copy);

    struct running_jobs jobs = {0};
    if (!list_jobs(is_folder ? path : dirname(copy), id, &jobs))
        return false;
    if (!is_folder)
        keep_if(&jobs, writes, strrchr(path, '/') + 1);
    if (jobs.count > 1)
        keep_if(&jobs, is_running, NULL);
    bool all_help = true;
    for (size_t i = 0; i < jobs.count; i++)
        all_help &= jobs.at[i].is_helper;
    if (!all_help)
        keep_if(&jobs, is_no_helper, NULL);

    if (jobs.count == 1)
        *job = jobs.at[0];
    else if (jobs.count > 1)
        name_choices(&jobs);
    else
        failure_set("no running job%s%s writes %s%s", *id ? " " : "", id,
                    is_folder ? "its trace to " : "", path);
    ARRAY_FREE(&jobs);
    return !failure();
}
