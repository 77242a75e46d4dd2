#include "core/scheduler.h"

#include "core/clock.h"
#include "core/failure.h"
#include "core/notes.h"
#include "core/own_thread.h"
#include "core/schedule.h"

#include <ctype.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

struct plan {
    const struct options *options;
    struct schedule schedule;
};

_Atomic(const char *) iteration_marker;

static struct {
    /* The program may still change its variables between the two. */
    struct plan early, final;
    _Atomic(const struct plan *) plan;
    atomic_bool stopped;

    pthread_mutex_t lock;
    _Atomic enum switch_position position; /* the last that was set from here */
    atomic_int source;
    _Atomic int64_t begun; /* iterations */

    bool has_timer;
    pthread_t timer;
    atomic_int wakings; /* a futex */
    _Atomic int64_t origin_ns;
    int64_t timed_windows; /* that the timer has opened */
} scheduler = {.lock = PTHREAD_MUTEX_INITIALIZER};

static enum switch_position first_position(const struct plan *plan)
{
    if (plan->schedule.unit == UNSCHEDULED)
        return plan->options->start == START_NOW ? SWITCH_ON : SWITCH_OFF;
    return schedule_position(&plan->schedule, plan->schedule.unit == BY_TIME ? 0 : -1);
}

static void adopt(const struct plan *plan)
{
    bool has_marker = plan->schedule.unit == BY_ITERATIONS && plan->options->iteration_marker[0];
    if (!scheduler.begun)
        scheduler.position = first_position(plan);
    scheduler.plan = plan;
    iteration_marker = has_marker ? plan->options->iteration_marker : NULL;
}

/* The recording names bad variables. */
static void keep_quiet(const char *format, ...)
{
    (void)format;
}

static void make_early_plan(void)
{
    static struct options options;
    int saved_errno = errno;
    options_from_environment(&options, keep_quiet);
    scheduler.early.options = &options;
    schedule_read(&options, &scheduler.early.schedule);
    failure_clear();
    adopt(&scheduler.early);
    switches_expect(scheduler.position == SWITCH_ON ? ALL_PARTS : 0);
    errno = saved_errno;
}

void scheduler_wake(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_early_plan);
}

/* With the lock. */
static void move_to(enum switch_position position, const char *by)
{
    if (atomic_exchange(&scheduler.position, position) != position)
        switches_set(ALL_PARTS, position, by);
}

/* Another thread may have begun a later iteration meanwhile, and then that one decides. */
static void move_during(int64_t iteration, enum switch_position position)
{
    if (position == scheduler.position || scheduler.stopped)
        return;
    pthread_mutex_lock(&scheduler.lock);
    if (scheduler.begun == iteration + 1)
        move_to(position, "iterations");
    pthread_mutex_unlock(&scheduler.lock);
}

int64_t iteration_begin(enum iteration_source source)
{
    const struct schedule *schedule = &scheduler.plan->schedule;
    if (schedule->unit != BY_ITERATIONS || (source == BY_HEADER) != !iteration_marker)
        return -1;
    int counting = scheduler.source;
    if (!counting && atomic_compare_exchange_strong(&scheduler.source, &counting, source))
        counting = (int)source;
    if (counting != (int)source)
        return -1;
    int64_t number = scheduler.begun++;
    move_during(number, schedule_position(schedule, number));
    return number;
}

/* What lies between two iterations is recorded only if both are. */
void iteration_end(int64_t number)
{
    const struct schedule *schedule = &scheduler.plan->schedule;
    if (number >= 0 && schedule_position(schedule, number) == SWITCH_ON)
        move_during(number, schedule_position(schedule, number + 1));
}

unsigned scheduler_prepare(const struct options *options)
{
    scheduler_wake();
    scheduler.final.options = options;
    schedule_read(options, &scheduler.final.schedule);
    note_failure("the options for windows are ignored");
    adopt(&scheduler.final);
    return scheduler.position == SWITCH_ON ? ALL_PARTS : 0;
}

static void keep_time(void)
{
    const struct schedule *schedule = &scheduler.final.schedule;
    for (int wakings; wakings = scheduler.wakings, !scheduler.stopped;) {
        int64_t origin_ns = scheduler.origin_ns;
        int64_t at = clock_monotonic_ns() - origin_ns;
        at = at > 0 ? at : 0;
        enum switch_position position = schedule_position(schedule, at);
        scheduler.timed_windows += position == SWITCH_ON && scheduler.position != SWITCH_ON;
        pthread_mutex_lock(&scheduler.lock);
        move_to(position, "time");
        pthread_mutex_unlock(&scheduler.lock);
        int64_t next = schedule_next(schedule, at);
        int64_t due_ns = next > ENDLESS - origin_ns ? ENDLESS : origin_ns + next;
        struct timespec due = {due_ns / 1000000000, due_ns % 1000000000};
        syscall(SYS_futex, &scheduler.wakings, FUTEX_WAIT_BITSET_PRIVATE, wakings, &due, NULL,
                FUTEX_BITSET_MATCH_ANY);
    }
}

static void wake_timer(void)
{
    scheduler.wakings++;
    syscall(SYS_futex, &scheduler.wakings, FUTEX_WAKE_PRIVATE, 1);
}

void scheduler_start(bool inside_mpi_init)
{
    if (scheduler.final.schedule.unit != BY_TIME)
        return;
    if (scheduler.position == SWITCH_WARM)
        switches_set(ALL_PARTS & ~switched_on, SWITCH_WARM, "time");
    scheduler.timed_windows = scheduler.position == SWITCH_ON;
    scheduler.origin_ns = inside_mpi_init ? ENDLESS : clock_monotonic_ns();
    scheduler.has_timer = own_thread_start(&scheduler.timer, keep_time);
    if (!scheduler.has_timer)
        note("no window opens or closes by time: no thread could be started to keep it");
}

/* Fortran and people write the names in any case. */
const char *scheduler_mpi_marker(void)
{
    static char name[64];
    if (!iteration_marker || !marker_may_be_mpi(scheduler.final.options))
        return NULL;
    snprintf(name, sizeof name, "%.63s", iteration_marker);
    for (size_t i = 0; name[i]; i++)
        name[i] = (char)(i <= 4 ? toupper : tolower)((unsigned char)name[i]);
    return name;
}

void scheduler_set_origin(int64_t monotonic_ns)
{
    scheduler.origin_ns = monotonic_ns;
    if (scheduler.has_timer)
        wake_timer();
}

static void note_what_never_came(const struct plan *plan)
{
    const struct schedule *schedule = &plan->schedule;
    bool counted = schedule->unit == BY_ITERATIONS;
    int64_t opened =
        counted ? schedule_opened(schedule, scheduler.begun - 1) : scheduler.timed_windows;
    const char *cause = counted ? "the program made too few iterations"
                                : "the job ended too soon, or the window was too short to be met";
    if (schedule->unit == UNSCHEDULED) {
        if (!switches_were_on())
            note("nothing was recorded: the recording began paused, and was never started");
    } else if (counted && !scheduler.begun && !iteration_marker) {
        note("the window never opened: the program did not call ranktrace_next_iteration; "
             "--iteration-marker counts by an NVTX range or an MPI call instead");
    } else if (counted && !scheduler.begun) {
        note("the window never opened: no %s named \"%.200s\" was seen (--iteration-marker)",
             marker_may_be_mpi(plan->options) ? "call that communicates or waits, and no range,"
                                              : "NVTX range or mark",
             iteration_marker);
    } else if (opened == 0) {
        note("the window never opened: %s", cause);
    } else if (opened < schedule->windows && schedule->windows != ENDLESS) {
        note("some of the windows of --repeat never opened: %s", cause);
    }
}

void scheduler_stop(void)
{
    if (atomic_exchange(&scheduler.stopped, true) || !scheduler.final.options)
        return;
    if (scheduler.has_timer) {
        wake_timer();
        pthread_join(scheduler.timer, NULL);
    }
    note_what_never_came(&scheduler.final);
}

void scheduler_disown(void)
{
    scheduler.stopped = true;
}
