/* This host's clock, and the folders that a job would write to. */
#include "cli/doctor/checks.h"
#include "core/clock.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/output_path.h"
#include "core/spool.h"
#include "core/spool_medium.h"
#include "core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

void examine_clock(const struct options *options)
{
    struct bytes file = {0};
    char source[32];
    const char *text = proc_read(CLOCK_SOURCE_FILE, &file);
    snprintf(source, sizeof source, "%.*s", *text ? (int)strcspn(text, "\n") : 7,
             *text ? text : "unknown");
    ARRAY_FREE(&file);
    const char *doubt = clock_choose(options->clock);
    if (doubt) {
        finding(VERDICT_WARNING, "clock", "%s (the kernel's is %s)", doubt, source);
        remedy("unset RANKTRACE_CLOCK");
    } else if (!strcmp(source, "hpet") || !strcmp(source, "acpi_pm") || strstr(source, "jiffies")) {
        finding(VERDICT_WARNING, "clock", "the kernel's source is %s, which is slow or coarse",
                source);
        remedy("an administrator can look in dmesg for why the kernel does not use tsc");
    } else {
        finding(VERDICT_OK, "clock", "stamps come from %s; the kernel's source is %s",
                clock_is_tsc() ? "the processor's counter" : "clock_gettime", source);
    }
}

/* A job makes the folder if it is missing, so the nearest one that exists counts. */
static int open_nearest_folder(const char *path)
{
    char folder[PATH_MAX];
    if (!path_absolute(path, folder))
        return -1;
    while (access(folder, F_OK) != 0 && errno == ENOENT)
        strrchr(folder, '/')[strrchr(folder, '/') == folder] = 0;
    return access(folder, W_OK | X_OK) == 0 ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

void examine_spool(const struct options *options)
{
    static const char elsewhere[] = "set RANKTRACE_SPOOL to a folder on a local disk";
    const char *parent = spool_parent(options->spool);
    struct statvfs system;
    int fd = open_nearest_folder(parent);
    if (fd < 0 || fstatvfs(fd, &system) != 0) {
        finding(VERDICT_WARNING, "spool",
                "cannot write in %s: %s; a rank keeps only 64 MiB, in memory", parent,
                strerror(errno));
        remedy("%s", elsewhere);
        return;
    }
    struct spool_medium medium = spool_medium_of(fd);
    close(fd);
    uint64_t room = (uint64_t)system.f_bavail * system.f_frsize;
    char available[16];
    char limit[16];
    text_of_size(room, available);
    text_of_size((uint64_t)options->max_spool, limit);
    const char *flaw = medium.most_used ? "is in memory, which counts against the job's"
                       : !medium.mapped
                           ? "is on a network or copy-on-write file system, or one not known to be "
                             "safe to map: a killed job loses its last second"
                           : NULL;
    bool is_short = room < (uint64_t)options->max_spool;
    finding(flaw || is_short ? VERDICT_WARNING : VERDICT_OK, "spool",
            "%s %s; it has %s free, and each rank may use %s", parent,
            flaw ? flaw : "is on a local disk", available, limit);
    if (flaw || is_short)
        remedy("%s%s", elsewhere, is_short ? " with more room, or lower RANKTRACE_MAX_SPOOL" : "");
}

void examine_output(const struct options *options, const char *program)
{
    char host[HOST_NAME_MAX + 1] = "";
    char expanded[PATH_MAX];
    char path[PATH_MAX];
    gethostname(host, sizeof host - 1);
    const char *job = getenv("SLURM_JOB_ID");
    const char *slash = program ? strrchr(program, '/') : NULL;
    struct output_names names = {job ? job : "%j",
                                 slash     ? slash + 1
                                 : program ? program
                                           : "%p",
                                 host, 0};
    if (output_expand(options->output[0] ? options->output : "%p-DATE.h5", &names, expanded) &&
        output_resolve(expanded, path)) {
        finding(VERDICT_OK, "output", "%s can be written", dirname(path));
    } else {
        finding(VERDICT_WARNING, "output", "%s; the trace would have to be recovered", failure());
        remedy("make the folder, or set RANKTRACE_OUTPUT to a file in one that you may write");
    }
    failure_clear();
}
