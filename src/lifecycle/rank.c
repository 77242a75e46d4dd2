#include "lifecycle/rank.h"

#include "core/failure.h"
#include "core/files.h"
#include "core/message.h"
#include "core/notes.h"
#include "core/variables.h"
#include "lifecycle/control.h"
#include "lifecycle/description.h"
#include "lifecycle/recording.h"
#include "lifecycle/recover_hint.h"
#include "lifecycle/trace_name.h"
#include "lifecycle/windows.h"
#include "merge/announce.h"
#include "merge/tree.h"
#include "pmpi/awaiting.h"
#include "pmpi/clock_align.h"
#include "pmpi/communicators.h"
#include "pmpi/rank_link.h"
#include "pmpi/wrapper.h"

#include <sys/syscall.h>
#include <unistd.h>

static struct {
    struct recording *recording;
    struct job job;
    const struct link *link;   /* NULL until the recording is a rank's */
    struct spool_clock *clock; /* in the spool, if there is one */
    struct spool_clock spare_clock;
} rank;

static struct {
    atomic_int thread; /* the id of the one that is yet to record its entry, or 0 */
    const struct callee *callee;
    const void *return_address;
    int64_t began;
    bool entered;
    struct call call;
} init;

/* For a library that was only preloaded. NVTX and NCCL read these at their first call, which may be
 * yet to come. Setting variables is nothing that MPI_Init would not do itself. */
static void offer_library(const struct options *options)
{
    char path[PATH_MAX];
    if (!RANKTRACE_HAVE_CUPTI || !path_of_mapping((uintptr_t)offer_library, path))
        return;
    if (options->nvtx)
        setenv(NVTX_VARIABLE, path, 0);
    if (options->nccl)
        setenv(NCCL_VARIABLE, path, 0);
}

bool rank_prepare(const struct callee *callee, const void *return_address)
{
    if (recording_state() == RECORDING_DISOWNED)
        say_once_unlinked(
            "no MPI call is recorded: the process that calls MPI_Init was forked from "
            "one that had already used CUDA.");
    if (!pmpi_recordable() || !(rank.recording = recording_prepare()))
        return false;
    offer_library(&rank.recording->options);
    whereabouts_enter(LAYER_MPI, callee, (uintptr_t)return_address, AWAITS_UNKNOWN);
    init.callee = callee;
    init.return_address = return_address;
    init.began = clock_now();
    init.thread = (int)syscall(SYS_gettid);
    if (recording_state() == RECORDING_OPEN && recording_open())
        rank_enter_init();
    return true;
}

void rank_enter_init(void)
{
    if (init.thread != (int)syscall(SYS_gettid))
        return;
    init.thread = 0;
    init.entered = true;
    call_sites_start(&rank.recording->options);
    call_enter_since(&init.call, TABLE_mpi_calls, call_site(init.callee, init.return_address),
                     init.began);
}

static void leave_init(int result)
{
    whereabouts_leave(LAYER_MPI);
    init.thread = 0;
    if (init.entered)
        wrapper_leave(&init.call, result);
}

static bool link_ranks(void)
{
    rank.link = rank_link_open(rank.recording->options.init_timeout);
    if (!rank.link) {
        say("no MPI call is recorded: the other ranks did not answer in time "
            "(RANKTRACE_INIT_TIMEOUT). Every rank must be traced: in `mpirun a : b`, give each "
            "program its own -x or its own `ranktrace run`. The job goes on, but may hang at its "
            "next collective.");
        return false;
    }
    MPI_Comm parent = pmpi.comm_null;
    pmpi.Comm_get_parent(&parent);
    job_agree(rank.link, &rank.recording->options, &rank.recording->role, parent != pmpi.comm_null,
              &rank.job);
    note_failure("the trace will have to be recovered from the spools, unless this changes");
    return true;
}

/* This may be in the program's signal handler, so it waits for no lock of ours. */
static void on_abort(void)
{
    if (recording_state() == RECORDING_OPEN)
        say_how_to_recover(&rank.job, "the program called MPI_Abort");
}

bool rank_start(int result)
{
    if (result != MPI_SUCCESS || !link_ranks()) {
        leave_init(result);
        return false;
    }
    windows_take_rank(&rank.recording->options, rank.link->member);
    bool has_spool = recording_open();
    rank.clock = has_spool ? &spool_header()->clock : &rank.spare_clock;
    if (has_spool) {
        spool_header()->unlinked.applies = false;
        spool_assign(rank.job.id, rank.link->member, rank.link->members);
        rank_enter_init();
        describe_mpi_library(pmpi_version());
        record_predefined_comms();
        awaiting_start();
        posted_start();
    }
    control_start_as_rank(rank.recording, &rank.job, rank.link->member, rank.link->members);
    if (has_spool)
        recording_start(false);
    clock_align(rank_link_comm(), PHASE_INIT, rank.recording->started, rank.clock);
    announce_notes(rank.link);
    spool_save();
    failure_clear();
    tree_agree(rank.link); /* no rank competes for a core while others still measure */
    control_settle();
    windows_link(rank.link, &rank.clock->map);

    if (has_spool)
        wrappers_start(rank.recording->options.mpi_queries);
    wrappers_on_abort = on_abort;
    leave_init(result);
    return true;
}

static const char *date_trace(void *unused)
{
    (void)unused;
    trace_name_date(rank.job.output);
    return rank.job.output;
}

static bool write_trace(void)
{
    if (rank.link->member == 0) {
        job_check_output(rank.job.output);
        if (!failure())
            trace_name_clear(rank.job.output, &rank.recording->role);
    }
    return recording_merge((struct merge_request){
        .link = rank.link, .output = rank.job.output, .settle_output = date_trace});
}

/* A spool without a folder ends with its process, so its merge cannot wait. */
static bool all_spools_last(void)
{
    int64_t fleeting = spool_header() && !*spool_folder();
    int64_t any = 0;
    tree_scan(rank.link, TREE_MAX, &fleeting, 1, NULL, &any);
    return !any;
}

bool rank_is_linked(void)
{
    return rank.link != NULL;
}

static bool is_recording(void)
{
    return rank_is_linked() && recording_state() == RECORDING_OPEN;
}

void rank_finish(void)
{
    if (!is_recording())
        return;
    recording_stop();
    tree_agree(rank.link); /* measurements that lie close together need no extrapolation */
    clock_align(rank_link_comm(), PHASE_FINALIZE, rank.recording->started, rank.clock);
    announce_notes(rank.link);
    recording_close(true);

    bool later = rank.job.merge_later && all_spools_last();
    bool written = !later && write_trace();
    if (written) {
        spool_mark_merged();
        tree_agree(rank.link);
    }
    if (!written && rank.link->member == 0)
        say_how_to_recover(&rank.job, later && !failure() ? "RANKTRACE_MERGE is later" : failure());
    failure_clear();
    control_stop();
    spool_release(written);
    rank_link_close();
}

void rank_abandon(const char *why)
{
    if (!rank.recording && wrappers_saw_session && recording_state() != RECORDING_DISOWNED)
        say_once_unlinked("no MPI call was recorded: the program uses only MPI-4 sessions, and "
                          "their recording begins at MPI_Init.");
    if (!is_recording())
        return;
    recording_stop();
    control_stop();
    recording_close(false);
    say_how_to_recover(&rank.job, why);
    spool_release(false);
}
