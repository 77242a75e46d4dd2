/* running_job_ask: writes one command, and collects the answers. */
#include "cli/running_job.h"

#include "core/clock.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Two commands take turns. Where there are no locks, a rank may miss the first, which then says so.
 */
static bool lock_slot(int fd, int slot, int64_t patience_ns)
{
    struct flock lock = {.l_type = F_WRLCK,
                         .l_start = slot * (off_t)sizeof(struct control_command),
                         .l_len = sizeof(struct control_command)};
    int64_t deadline = clock_monotonic_ns() + patience_ns;
    while (fcntl(fd, F_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) {
        if (clock_monotonic_ns() > deadline)
            return fail("another ranktrace command is still waiting for this job");
        clock_sleep(SECOND_NS / 50);
    }
    return true;
}

/* Gives whether any of them is new; the job then points into the file. */
static bool take_answers(struct running_job *job, const struct bytes *file)
{
    bool used = false;
    struct words rest = words_in(file);
    for (struct words record; control_take_record(&rest, &record);) {
        uint64_t number = (uint64_t)words_number(&record);
        struct job_rank *rank = number < job->ranks.count ? &job->ranks.at[number] : NULL;
        if (!rank || rank->presence == RANK_ANSWERED)
            continue;
        rank->presence = RANK_ANSWERED;
        rank->host = rank->host ? rank->host : "";
        rank->on = (unsigned)words_number(&record);
        rank->asked_for = (unsigned)words_number(&record);
        rank->finishing = words_number(&record);
        rank->detached = words_number(&record);
        rank->items = record;
        used = true;
    }
    return used;
}

/* False once the folder is gone. */
static bool collect(struct running_job *job, const char *prefix)
{
    DIR *listing = control_list(job->folder);
    for (const char *name; listing && (name = control_next(listing, prefix));) {
        struct bytes file = {0};
        if (!control_read(job->folder, name, &file) || !take_answers(job, &file))
            ARRAY_FREE(&file);
    }
    if (listing)
        closedir(listing);
    failure_clear();
    return faccessat(job->folder, CONTROL_COMMANDS, F_OK, 0) == 0;
}

static void turn(struct running_job *job, enum presence from, enum presence to)
{
    for (size_t i = 0; i < job->ranks.count; i++)
        if (job->ranks.at[i].presence == from)
            job->ranks.at[i].presence = to;
}

static void wait_for_answers(struct running_job *job, uint64_t serial, int64_t deadline)
{
    char prefix[32];
    snprintf(prefix, sizeof prefix, CONTROL_ANSWERS "%016" PRIx64, serial);
    turn(job, RANK_ANSWERED, RANK_SILENT);
    do {
        clock_sleep(control_period_ns((int64_t)job->ranks.count) / 8);
        if (!collect(job, prefix))
            turn(job, RANK_SILENT, RANK_LEFT);
    } while (running_job_count(job, RANK_SILENT) && clock_monotonic_ns() < deadline);
    control_remove(job->folder, prefix);
}

/* Ranks read at different moments, so an order names one by which all will have. */
bool running_job_ask(struct running_job *job, struct control_command command, int64_t patience_ns)
{
    int64_t needed = control_period_ns((int64_t)job->ranks.count) + SECOND_NS / 4;
    int slot = command.verb == CONTROL_STATUS ? CONTROL_QUESTION : CONTROL_ORDER;
    int fd = control_open(job->folder, CONTROL_COMMANDS, O_RDWR);
    if (fd < 0)
        return false;
    if (lock_slot(fd, slot, 2 * (needed + patience_ns))) {
        command.issued_unix_ns = clock_kernel_ns(CLOCK_REALTIME);
        command.serial = hash_mix((uint64_t)command.issued_unix_ns, (uint64_t)getpid()) | 1;
        command.delay_ns = needed;
        command.checksum = control_checksum(&command);
        if (file_write_at(fd, &command, sizeof command, (size_t)slot * sizeof command) &&
            fdatasync(fd) == 0)
            wait_for_answers(job, command.serial, clock_monotonic_ns() + needed + patience_ns);
        else
            failure_set("cannot write the command: %s", strerror(errno));
    }
    close(fd);
    return !failure();
}
