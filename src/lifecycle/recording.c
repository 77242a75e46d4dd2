#include "lifecycle/recording.h"

#include "core/failure.h"
#include "core/notes.h"
#include "core/scheduler.h"
#include "core/spool.h"
#include "core/switches.h"
#include "core/variables.h"
#include "core/whereabouts.h"
#include "cupti/gpu.h"
#include "lifecycle/control.h"
#include "lifecycle/description.h"
#include "lifecycle/heartbeat.h"
#include "lifecycle/windows.h"
#include "merge/annotated.h"
#include "pmpi/messages.h"
#include "pmpi/wrapper.h"
#include "stack/call_site.h"
#include "stack/cpu.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define START_PATIENCE_NS INT64_C(5000000000)

enum start { NOT_STARTED, STARTING, STARTED };

static struct {
    struct recording recording;
    _Atomic enum recording_state state;
    _Atomic enum start start;
    atomic_int starter; /* its thread id */
    atomic_bool has_gpu;
    pid_t pid;
    int live_fd, log_fd;
} own;

/* The child of a fork shares the mapped spool, and has none of our threads. */
static void disown(void)
{
    own.state = RECORDING_DISOWNED;
    wrappers_stop();
    cpu_sampling_disown();
    scheduler_disown();
    switches_end();
    gpu_disown();
    spool_disown();
    role_disown();
    whereabouts_disown();
}

/* A bare clone runs no fork handlers. */
enum recording_state recording_state(void)
{
    enum recording_state state = own.state;
    return state == RECORDING_IDLE || own.pid == getpid() ? state : RECORDING_DISOWNED;
}

static void prepare(void)
{
    struct recording *recording = &own.recording;
    own.pid = getpid();
    pthread_atfork(NULL, NULL, disown);
    options_from_environment(&recording->options, note);
    const char *doubt = clock_choose(recording->options.clock);
    if (doubt)
        note("%s", doubt);
    recording->started = clock_pair_now();
    role_take(&recording->role, recording->started.unix_ns);
    own.state = RECORDING_PREPARED;
}

struct recording *recording_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (recording_state() >= RECORDING_ENDED)
        return NULL;
    pthread_once(&once, prepare);
    return &own.recording;
}

static void open_spool(void)
{
    struct recording *recording = &own.recording;
    const struct role *role = &recording->role;
    job_assume(&recording->options, role, &recording->unlinked_job, recording->unlinked_output);
    bool opened = spool_open(&(struct spool_settings){
        spool_parent(recording->options.spool), recording->options.max_spool,
        recording->unlinked_job.id, role_is_rank(role) ? role->launch.rank : 0,
        role_is_rank(role) ? role->launch.ranks : 1, recording->started});
    note_failure(opened ? "at most 64 MiB of records are kept, in memory; set RANKTRACE_SPOOL to a "
                          "folder with room"
                        : "nothing is recorded");
    if (opened) {
        notes_begin_storing();
        describe_process(&recording->options, role);
        windows_begin(&recording->options, role->launch.rank);
        spool_beat();
        failure_clear();
    }
    own.state = RECORDING_OPEN;
}

/* Neither this nor `prepare` enters the loader or CUDA, so a thread may wait for them whatever
 * locks of those it holds. */
bool recording_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_spool);
    return spool_header() != NULL;
}

/* The thread that is starting may need a lock of CUDA or of the loader that this one holds, so the
 * wait has an end. It may also be this very thread, called back by a library that it is loading. */
static bool wait_for_start(void)
{
    int64_t deadline = clock_monotonic_ns() + START_PATIENCE_NS;
    while (own.start == STARTING && own.starter != (int)syscall(SYS_gettid)) {
        if (clock_monotonic_ns() > deadline)
            return false;
        clock_sleep(200000);
    }
    return true;
}

static void note_other_tools(const struct options *options)
{
    const char *tool = variable_of_another_tool(NVTX_VARIABLE);
    if (tool && options->nvtx)
        note("no NVTX range is recorded: " NVTX_VARIABLE " gives them to %s", tool);
    tool = variable_of_another_tool(NCCL_VARIABLE);
    if (tool && options->nccl && RANKTRACE_HAVE_CUPTI)
        note("no NCCL operation is recorded: " NCCL_VARIABLE " gives them to %s; `ranktrace run` "
             "serves both",
             tool);
}

void recording_start(bool inside_cuda)
{
    enum start expected = NOT_STARTED;
    if (!atomic_compare_exchange_strong(&own.start, &expected, STARTING)) {
        if (!wait_for_start())
            note(
                "a thread's first CUDA calls or ranges may be missing: it could wait no longer for "
                "another thread to start the recording");
        return;
    }
    own.starter = (int)syscall(SYS_gettid);
    note_other_tools(&own.recording.options);
    call_sites_start(&own.recording.options);
    own.has_gpu = gpu_start(&own.recording.options, inside_cuda);
    is_gpu_memory = own.has_gpu ? gpu_holds : NULL;
    scheduler_start(!inside_cuda);
    spool_start_queue();
    heartbeat_start();
    cpu_sampling_start(&own.recording.options);
    control_start_unlinked(&own.recording);
    own.start = STARTED;
}

bool recording_has_gpu(void)
{
    return own.has_gpu;
}

void recording_stop(void)
{
    own.state = RECORDING_ENDED;
    wrappers_stop();
    enum start expected = NOT_STARTED;
    if (!atomic_compare_exchange_strong(&own.start, &expected, STARTED))
        wait_for_start();
    control_stop_switching();
    scheduler_stop();
    cpu_sampling_stop();
    switches_end();
    heartbeat_stop();
    gpu_stop();
    spool_beat();
    failure_clear();
}

void recording_close(bool complete)
{
    spool_close(complete, &own.live_fd, &own.log_fd);
}

bool recording_is_annotated(void)
{
    bool annotated =
        own.live_fd >= 0 && spool_is_annotated(own.live_fd, own.log_fd, spool_folder());
    failure_clear();
    return annotated;
}

static void give_own_spool(void *context, int which, int *live_fd, int *log_fd)
{
    (void)context, (void)which;
    *live_fd = own.live_fd < 0 ? -1 : fcntl(own.live_fd, F_DUPFD_CLOEXEC, 0);
    *log_fd = own.log_fd < 0 ? -1 : fcntl(own.log_fd, F_DUPFD_CLOEXEC, 0);
    if (own.live_fd >= 0 && (*live_fd < 0 || *log_fd < 0))
        failure_set("a rank has too many open files");
}

bool recording_merge(struct merge_request request)
{
    request.ranks = request.link->members;
    request.first_rank = request.link->member;
    request.rank_count = 1;
    request.open_spool = give_own_spool;
    request.scratch_folder = spool_folder();
    return merge(&request);
}
