#include "cupti/attachment.h"

#include "core/bell.h"
#include "core/failure.h"
#include "core/journal.h"
#include "core/notes.h"
#include "core/switches.h"
#include "cupti/activities.h"
#include "cupti/api_calls.h"
#include "cupti/buffers.h"
#include "cupti/callbacks.h"
#include "cupti/counters.h"
#include "cupti/devices.h"
#include "cupti/graphs.h"
#include "cupti/pc_sampling.h"
#include "cupti/streams.h"
#include "cupti/versions.h"
#include "cupti/window_edges.h"

#include <pthread.h>
#include <stdlib.h>

#define PATIENCE_NS INT64_C(5000000000)

enum {
    /* A pause must last so long before it is worth turning CUPTI's records off. */
    REST_AFTER_NS = 500000000,
    /* CUPTI goes on tearing itself down after cuptiFinalize, and a call then may crash. */
    TEARDOWN_NS = 100000000,
    /* For so long a release waits for a moment at which no other thread is inside CUDA. */
    QUIET_MOMENT_NS = 1000000000,
    /* The most that the heartbeat spends on one look at work in flight. */
    LOOK_NS = 200000000,
    OPEN_CALL_NS = 200000
};

/* A DRAINED CUPTI has callbacks, but no activities and no samplers. */
enum state { ABSENT, ATTACHED, DRAINED, RELEASING, RELEASED, ENDED };

static struct {
    const struct options *options;
    _Atomic enum state state;
    atomic_bool started, collecting, broken, over, release_wanted;
    atomic_bool late;   /* a switch could not wait for the lock */
    atomic_uint needed; /* the parts that are on or warm, or about to be */
    _Atomic int64_t work_needed_at, release_wanted_at;
    int64_t state_since;
    /* For every change of state, and for collecting. A callback never waits for it for ever. */
    pthread_mutex_t lock;
} attachment = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool attachment_is_usable(void)
{
    enum state state = attachment.state;
    return state != RELEASING && state != RELEASED;
}

bool attachment_collects(void)
{
    return attachment.collecting;
}

static void become(enum state state)
{
    attachment.state_since = clock_monotonic_ns();
    attachment.state = state;
}

static void lock(void)
{
    api_calls_begin_own();
    pthread_mutex_lock(&attachment.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&attachment.lock);
    api_calls_end_own();
}

static void start_collecting(bool driver_is_up)
{
    bool collecting = activities_start(attachment.options, driver_is_up);
    if (!collecting)
        note("CUDA calls are recorded, but no kernels or copies: %s", failure());
    failure_clear();
    pc_sampling_start(attachment.options);
    counters_start(attachment.options);
    attachment.collecting = collecting;
}

static bool attach(bool driver_is_up)
{
    if (!callbacks_subscribe(attachment.options))
        return false;
    edges_forget_ids();
    start_collecting(driver_is_up);
    versions_record(api_calls_runtime_address());
    attachment_end_at_exit();
    become(ATTACHED);
    callbacks_enable(driver_is_up);
    streams_start();
    return true;
}

static void attach_again(void)
{
    int64_t left = attachment.state_since + TEARDOWN_NS - clock_monotonic_ns();
    if (left > 0)
        clock_sleep(left);
    buffers_write_off();
    api_calls_begin_epoch();
    if (!attach(devices_are_known()))
        note_failure("no GPU work is recorded after the detach");
    else if (attachment.collecting)
        activities_settle();
}

static void bring_up(void)
{
    if (attachment.broken || attachment.over || !attachment.needed)
        return;
    if (attachment.state == RELEASED) {
        attach_again();
    } else if (attachment.state == DRAINED) {
        start_collecting(true);
        activities_driver_is_up(true);
        become(ATTACHED);
    } else if (attachment.collecting && attachment.needed & ~(unsigned)PART_cuda) {
        activities_wake();
    }
}

/* So that a window is whole from its first moment, on every thread. */
static void prepare(unsigned parts)
{
    if (!(parts & CUPTI_PARTS) || !attachment.started)
        return;
    attachment.needed |= parts & CUPTI_PARTS;
    attachment.release_wanted = false;
    struct timespec deadline = clock_deadline(PATIENCE_NS);
    api_calls_begin_own();
    if (pthread_mutex_timedlock(&attachment.lock, &deadline) == 0) {
        bring_up();
        pthread_mutex_unlock(&attachment.lock);
    } else {
        attachment.late = true;
        note("a window may lack its first GPU work: CUPTI was busy when it opened");
    }
    api_calls_end_own();
    callbacks_unsettle();
}

static void follow_switches(void)
{
    static unsigned last_on = PART_cuda | PART_gpu;
    unsigned on = switched_on & (PART_cuda | PART_gpu);
    unsigned needed = (switched_on | switched_warm) & CUPTI_PARTS;
    if (on != last_on)
        callbacks_unsettle();
    last_on = on;
    if (attachment.needed & PART_gpu)
        attachment.work_needed_at = clock_monotonic_ns();
    attachment.needed = needed;
    if (attachment.started)
        edges_follow_switches();
}

bool attachment_start(const struct options *options, bool inside_cuda)
{
    attachment.options = options;
    edges_follow_switches();
    if (!attach(!inside_cuda && devices_are_known()))
        return false;
    attachment.started = true;
    switches_listen(follow_switches);
    switches_prepare_with(prepare);
    return true;
}

/* A graph that another thread launches during cuptiFinalize fails, and its context with it (CUPTI
 * 13.0). Before 12.6, a process with graphs crashes once CUPTI is attached again. */
static bool may_release(void)
{
    if (graphs_are_used()) {
        note(
            "CUPTI stays attached: the program uses CUDA graphs, which may fail if it is released");
        attachment.release_wanted = false;
    }
    return attachment.release_wanted;
}

/* A launch that is still under way has not been counted, and would lose its record. */
static bool await_work_of_windows(int64_t wait_ns)
{
    if (!api_calls_are_open(false))
        return activities_await(wait_ns);
    clock_sleep(wait_ns < OPEN_CALL_NS ? wait_ns : OPEN_CALL_NS);
    return false;
}

/* The kernels of the windows come first. A sampler must end before the
 * records of kernels do, and waits itself for the kernels that are running. */
static void drain_for_release(void)
{
    if (attachment.collecting) {
        int64_t waited = clock_monotonic_ns() - attachment.release_wanted_at;
        bool arrived = await_work_of_windows(LOOK_NS) || waited > attachment.options->gpu_wait;
        if (!arrived || !attachment.release_wanted) {
            bell_ring();
            return;
        }
        pc_sampling_release();
        counters_stop(true);
        attachment.collecting = false;
        activities_rest(true);
        activities_drain(attachment.options->gpu_wait);
    }
    versions_record(api_calls_runtime_address());
    become(DRAINED);
}

/* CUPTI refuses to turn the records of kernels on again beside a sampler. */
static bool may_rest(void)
{
    return !(attachment.needed & PART_gpu) && attachment.options->pc_sampling == PC_SAMPLING_OFF &&
           !counters_in_use && clock_monotonic_ns() - attachment.work_needed_at > REST_AFTER_NS;
}

void attachment_tend(void)
{
    if (!attachment.started || (!callbacks_saw_context() && !attachment.late))
        return;
    lock();
    if (atomic_exchange(&attachment.late, false))
        bring_up();
    bool attached = attachment.state == ATTACHED && !attachment.broken;
    if (attached && attachment.release_wanted && !attachment.needed && may_release())
        drain_for_release();
    else if (attachment.collecting && may_rest() && await_work_of_windows(0))
        activities_rest(false);
    unlock();
}

void attachment_collect(void)
{
    lock();
    if (attachment.collecting && callbacks_saw_context()) {
        activities_collect(false);
        pc_sampling_collect();
        counters_collect();
    }
    unlock();
}

void attachment_release_soon(void)
{
    if (!attachment.started || attachment.release_wanted)
        return;
    if (attachment.needed) {
        note("CUPTI stays attached: a detach was asked for while it was still recording");
        return;
    }
    attachment.release_wanted_at = clock_monotonic_ns();
    attachment.release_wanted = true;
    bell_ring();
}

bool attachment_is_released(void)
{
    return !attachment.started || attachment.state == RELEASED;
}

/* CUPTI allows other threads to be inside CUDA, but a recorded call would never be seen to end. */
static bool others_are_in_the_way(void)
{
    bool patient =
        counters_in_use || clock_monotonic_ns() - attachment.state_since < QUIET_MOMENT_NS;
    return graphs_any_capture() || api_calls_are_open(patient);
}

/* A thread announces its call and then looks at the state; this one does the reverse. */
void attachment_release_if_due(void)
{
    if (attachment.state != DRAINED || pthread_mutex_trylock(&attachment.lock) != 0)
        return;
    if (attachment.state == DRAINED && attachment.release_wanted && !attachment.needed &&
        !attachment.broken && !others_are_in_the_way() && may_release()) {
        attachment.state = RELEASING;
        if (others_are_in_the_way() || !streams_stop_if_idle()) {
            attachment.state = DRAINED;
        } else {
            callbacks_ignore();
            callbacks_unsubscribe();
            if (!cupti_succeeded(cupti.Finalize(), "cuptiFinalize"))
                note_failure("CUPTI may still slow the program down after the detach");
            api_calls_end_epoch();
            become(RELEASED);
        }
    }
    pthread_mutex_unlock(&attachment.lock);
}

void attachment_broke(void)
{
    attachment.broken = true;
    attachment.collecting = false;
    streams_stop();
}

static void end(void)
{
    if (!attachment.started)
        return;
    lock();
    bool idle = true;
    if (attachment.collecting) {
        idle = activities_drain(attachment.options->gpu_wait);
        counters_stop(idle);
        versions_record(api_calls_runtime_address());
    }
    if (!attachment.broken && attachment.state != ENDED)
        pc_sampling_stop(idle);
    attachment.collecting = false;
    if (attachment.state != RELEASED)
        become(ENDED);
    attachment.over = true;
    unlock();
}

void attachment_end_at_exit(void)
{
    atexit(end);
}

void attachment_stop(void)
{
    if (!attachment.started)
        return;
    bool cupti_is_up = attachment.collecting || (attachment.state == DRAINED && !attachment.broken);
    int64_t launched = api_calls_launched();
    end();
    attachment.started = false;
    callbacks_ignore();
    if (cupti_is_up && attachment.state != RELEASED)
        callbacks_unsubscribe();
    activities_account_for(launched);
    const char *absence = cupti_is_up && !callbacks_saw_context() ? devices_absence() : NULL;
    if (absence)
        note("no GPU work is recorded: %s", absence);
}

void attachment_disown(void)
{
    callbacks_ignore();
    attachment.started = false;
    attachment.collecting = false;
}
