#include "lifecycle/recording.h"

#include "core/failure.h"
#include "core/files.h"
#include "core/journal.h"
#include "core/message.h"
#include "core/notes.h"
#include "core/options.h"
#include "cupti/gpu.h"
#include "lifecycle/heartbeat.h"
#include "lifecycle/job.h"
#include "merge/announce.h"
#include "merge/merge.h"
#include "merge/tree.h"
#include "pmpi/clock_align.h"
#include "pmpi/communicators.h"
#include "pmpi/messages.h"
#include "pmpi/rank_link.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static struct {
    enum { IDLE, RECORDING, ENDED } state;
    struct options options;
    struct job job;
    const struct link *link;
    struct clock_pair started;
    struct spool_clock *clock; /* in the spool, if there is one */
    struct spool_clock spare_clock;
    int live_fd, log_fd;
} rank;

static void note_failure(const char *consequence)
{
    if (failure())
        note("%s: %s", consequence, failure());
    failure_clear();
}

static bool open_spool(void)
{
    bool opened = spool_open(
        &(struct spool_settings){job_spool_parent(&rank.options), rank.options.max_spool,
                                 rank.job.id, rank.link->member, rank.link->members, rank.started});
    note_failure(opened ? "at most 64 MiB of records are kept, in memory; set RANKTRACE_SPOOL to a "
                          "folder with room"
                        : "nothing is recorded");
    rank.clock = opened ? &spool_header()->clock : &rank.spare_clock;
    if (opened)
        notes_begin_storing();
    return opened;
}

static void describe_process(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    char program[PATH_MAX];
    gethostname(host, sizeof host - 1);
    path_of_program(program);
    struct process_record process = {journal_text(host), getpid(), journal_text(program),
                                     journal_text(pmpi_version())};
    put_process(journal_lock(), process);
    journal_unlock();
}

/* The child of a fork shares the mapped spool, and has none of our threads. */
static void disown(void)
{
    rank.state = ENDED;
    wrappers_recording = RECORD_NOTHING;
    gpu_disown();
    spool_disown();
}

bool recording_prepare(void)
{
    if (rank.state != IDLE || !pmpi_recordable())
        return false;
    options_from_environment(&rank.options, note);
    const char *doubt = clock_choose(rank.options.clock);
    if (doubt)
        note("%s", doubt);
    rank.started = clock_pair_now();
    return true;
}

bool recording_start(const struct callee *init, const void *return_address)
{
    rank.link = rank_link_open(rank.options.init_timeout);
    if (!rank.link) {
        rank.state = ENDED;
        say("nothing is recorded: the other ranks did not answer in time (RANKTRACE_INIT_TIMEOUT). "
            "Every rank must be traced: in `mpirun a : b`, give each program its own -x or its own "
            "`ranktrace run`. The job goes on, but may hang at its next collective.");
        return false;
    }
    MPI_Comm parent = pmpi.comm_null;
    pmpi.Comm_get_parent(&parent);
    job_agree(rank.link, &rank.options, parent != pmpi.comm_null, &rank.job);
    note_failure("the trace will have to be recovered from the spools, unless this changes");

    struct call call;
    bool recording = open_spool();
    if (recording) {
        call_enter_since(&call, TABLE_mpi_calls, call_site(init, return_address),
                         rank.started.counter);
        describe_process();
        record_predefined_comms();
        is_gpu_memory = gpu_start(&rank.options, false) ? gpu_holds : NULL;
        heartbeat_start();
    }
    pthread_atfork(NULL, NULL, disown);
    clock_align(rank_link_comm(), PHASE_INIT, rank.started, rank.clock);
    announce_notes(rank.link);
    failure_clear();
    tree_agree(rank.link); /* no rank competes for a core while others still measure */

    rank.state = RECORDING;
    if (recording) {
        wrappers_recording = rank.options.mpi_queries ? RECORD_QUERIES : RECORD_CALLS;
        call_leave(&call, 0);
    }
    return true;
}

static void stop(void)
{
    rank.state = ENDED;
    wrappers_recording = RECORD_NOTHING;
    heartbeat_stop();
    gpu_stop();
    spool_beat();
    failure_clear();
}

static void give_own_spool(void *context, int which, int *live_fd, int *log_fd)
{
    (void)context, (void)which;
    *live_fd = rank.live_fd < 0 ? -1 : fcntl(rank.live_fd, F_DUPFD_CLOEXEC, 0);
    *log_fd = rank.log_fd < 0 ? -1 : fcntl(rank.log_fd, F_DUPFD_CLOEXEC, 0);
    if (rank.live_fd >= 0 && (*live_fd < 0 || *log_fd < 0))
        failure_set("a rank has too many open files");
}

static bool write_trace(void)
{
    if (rank.link->member == 0)
        job_check_output(&rank.job);
    return merge(&(struct merge_request){.link = rank.link,
                                         .ranks = rank.link->members,
                                         .first_rank = rank.link->member,
                                         .rank_count = 1,
                                         .open_spool = give_own_spool,
                                         .output = rank.job.output,
                                         .scratch_folder = spool_folder()});
}

void recording_finish(void)
{
    if (rank.state != RECORDING)
        return;
    stop();
    tree_agree(rank.link); /* measurements that lie close together need no extrapolation */
    clock_align(rank_link_comm(), PHASE_FINALIZE, rank.started, rank.clock);
    announce_notes(rank.link);
    spool_close(true, &rank.live_fd, &rank.log_fd);

    bool later = rank.job.merge_later;
    bool written = !later && write_trace();
    if (!written && rank.link->member == 0)
        job_say_how_to_recover(&rank.job,
                               later && !failure() ? "RANKTRACE_MERGE is later" : failure());
    failure_clear();
    spool_release(written);
    rank_link_close();
}

void recording_abandon(const char *why)
{
    if (rank.state == IDLE && wrappers_saw_session)
        say_once_unlinked("nothing was recorded: the program uses only MPI-4 sessions, and "
                          "recording begins at MPI_Init.");
    if (rank.state != RECORDING)
        return;
    stop();
    spool_close(false, &rank.live_fd, &rank.log_fd);
    job_say_how_to_recover(&rank.job, why);
    spool_release(false);
}
