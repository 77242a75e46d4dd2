/* `ranktrace recover`: finds one job's spools, and merges them in this process. */
#include "cli/commands.h"
#include "cli/running_job.h"
#include "cli/spool_choice.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/message.h"
#include "core/output_path.h"
#include "merge/merge.h"
#include "merge/spool_reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct recovery {
    const char *wanted_job; /* the beginning of its id, or "" */
    struct found_spools found;
    struct chosen_spools ranks;
};

static int open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return path_join(folder, name, path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

static void add_spool(struct recovery *recovery, const char *folder,
                      const struct spool_header *header)
{
    char id[17];
    snprintf(id, sizeof id, "%016" PRIx64, header->job);
    if (strncmp(id, recovery->wanted_job, strlen(recovery->wanted_job)) != 0)
        return;
    struct found_spool spool = {.folder = strdup(folder),
                                .job = header->job,
                                .former_job = header->former_job,
                                .merged = header->merged != 0,
                                .has_final_clock = header->clock.phases == CLOCK_PHASES,
                                .rank = header->rank,
                                .ranks = header->ranks,
                                .progress = header->complete ? UINT64_MAX : header->beats,
                                .started_ns = header->started.unix_ns,
                                .ended_ns = spool_latest_pair(header).unix_ns,
                                .unlinked = header->unlinked};
    if (!spool.folder || !ARRAY_PUSH(&recovery->found, spool)) {
        failure_set("out of memory");
        free(spool.folder);
    }
}

/* False if the folder is no spool at all. */
static bool consider(struct recovery *recovery, const char *folder)
{
    static struct spool_header header;
    int fd = open_in(folder, SPOOL_LIVE_FILE);
    if (fd < 0)
        return false;
    if (spool_read_header(fd, &header)) {
        add_spool(recovery, folder, &header);
    } else {
        say("%s is left out: %s.", folder, failure());
        failure_clear();
    }
    close(fd);
    return true;
}

/* In a folder such as /tmp anybody can plant a spool with the id of somebody else's job. */
static bool is_trusted(DIR *listing, const char *name, const char *path)
{
    struct stat folder;
    struct stat entry;
    if (fstat(dirfd(listing), &folder) != 0 ||
        fstatat(dirfd(listing), name, &entry, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    if (entry.st_uid == geteuid() || entry.st_uid == folder.st_uid || !(folder.st_mode & S_IWOTH))
        return true;
    if (access(path, R_OK) == 0)
        say("%s is left out: it is another user's. To use it, give it as a SPOOL itself.", path);
    return false;
}

static void search(struct recovery *recovery, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing) {
        failure_set("cannot read %s: %s", folder, strerror(errno));
        return;
    }
    bool is_spool = consider(recovery, folder);
    char path[PATH_MAX];
    for (const struct dirent *entry; !is_spool && !failure() && (entry = readdir(listing));)
        if (strncmp(entry->d_name, SPOOL_PREFIX, strlen(SPOOL_PREFIX)) == 0 &&
            path_join(folder, entry->d_name, path) && is_trusted(listing, entry->d_name, path))
            consider(recovery, path);
    closedir(listing);
}

static void open_spool(void *context, int rank, int *live_fd, int *log_fd)
{
    const struct found_spool *spool = ((struct recovery *)context)->ranks.at[rank];
    *live_fd = spool ? open_in(spool->folder, SPOOL_LIVE_FILE) : -1;
    *log_fd = spool ? open_in(spool->folder, SPOOL_LOG_FILE) : -1;
}

static const struct spool_header *clock_reference(const struct recovery *recovery)
{
    static struct spool_header header;
    const struct found_spool *spool = spools_clock_reference(&recovery->ranks);
    if (!spool)
        return NULL;
    int fd = open_in(spool->folder, SPOOL_LIVE_FILE);
    if (fd < 0) {
        failure_set("cannot read %s: %s", spool->folder, strerror(errno));
        return NULL;
    }
    bool sound = spool_read_header(fd, &header);
    close(fd);
    return sound ? &header : NULL;
}

static size_t name_missing_ranks(const struct recovery *recovery)
{
    char list[128] = "";
    size_t missing = 0;
    for (size_t rank = 0; rank < recovery->ranks.count; rank++)
        if (!recovery->ranks.at[rank] && missing++ < 8)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%zu", *list ? ", " : "",
                     rank);
    if (missing)
        say("no spool was found for %zu of %zu ranks: %s%s.", missing, recovery->ranks.count, list,
            missing > 8 ? " and more" : "");
    return missing;
}

/* A job that is killed while it deletes its spools has written its trace, and leaves some. */
static bool may_replace(const struct recovery *recovery, const char *path)
{
    for (size_t rank = 0; rank < recovery->ranks.count; rank++)
        if (recovery->ranks.at[rank] && recovery->ranks.at[rank]->merged && access(path, F_OK) == 0)
            return fail("%s is left as it is: the job wrote its trace, and these spools are only "
                        "what it had not yet deleted",
                        path);
    return true;
}

static bool recover(struct recovery *recovery, char **folders, const char *output)
{
    char path[PATH_MAX];
    output_resolve(output, path);
    for (; *folders && !failure(); folders++)
        search(recovery, *folders);
    if (failure())
        return false;
    if (recovery->found.count == 0)
        return fail(
            "no spool%s%s was found there; a rank has one from the end of MPI_Init until its "
            "trace is written",
            *recovery->wanted_job ? " of job " : "", recovery->wanted_job);
    if (!spools_choose(&recovery->found, &recovery->ranks))
        return false;
    if (name_missing_ranks(recovery) && !may_replace(recovery, path))
        return false;
    const char *scratch = getenv("TMPDIR");
    return merge(&(struct merge_request){.link = &(struct link){.members = 1},
                                         .ranks = (int)recovery->ranks.count,
                                         .rank_count = (int)recovery->ranks.count,
                                         .open_spool = open_spool,
                                         .context = recovery,
                                         .output = path,
                                         .clock_reference = clock_reference(recovery),
                                         .scratch_folder = scratch && *scratch ? scratch : "/tmp"});
}

int command_recover(int argc, char **argv)
{
    static const char usage[] = "ranktrace recover SPOOL... -o TRACE [--job ID]";
    static const struct option flags[] = {{"output", required_argument, NULL, 'o'},
                                          {"job", required_argument, NULL, 'j'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct recovery recovery = {.wanted_job = ""};
    const char *output = "";
    opterr = 0;
    for (int flag; (flag = getopt_long(argc, argv, ":o:h", flags, NULL)) != -1;) {
        if (flag == 'o') {
            output = optarg;
        } else if (flag == 'j') {
            recovery.wanted_job = optarg;
        } else if (flag == 'h') {
            printf(
                "usage: %s\n\n"
                "Writes the trace of a job that did not write its own or is still running, or\n"
                "joins the processes of a launch that did not use MPI. A SPOOL is the folder that\n"
                "RANKTRACE_SPOOL named, or a copy of it from another node; it is left as it is.\n"
                "--job chooses among the spools of several jobs, by the beginning of an id.\n\n"
                "example: ranktrace recover node1/spool node2/spool -o trace.h5\n",
                usage);
            return EXIT_SUCCESS;
        } else {
            say("%s %s: %s.", argv[optind - 1], flag == ':' ? "needs a value" : "is no option",
                usage);
            return EXIT_WRONG_CALL;
        }
    }
    if (optind == argc || !*output) {
        say("%s is missing: %s.", optind == argc ? "SPOOL" : "-o TRACE", usage);
        return EXIT_WRONG_CALL;
    }
    bool written = recover(&recovery, argv + optind, output);
    if (written)
        running_jobs_clear_away(output);
    else
        say("%s.", failure());
    for (size_t i = 0; i < recovery.found.count; i++)
        free(recovery.found.at[i].folder);
    ARRAY_FREE(&recovery.found);
    ARRAY_FREE(&recovery.ranks);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
