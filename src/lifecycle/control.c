#include "lifecycle/control.h"

#include "core/failure.h"
#include "core/message.h"
#include "core/notes.h"
#include "core/own_thread.h"
#include "core/spool.h"
#include "core/switches.h"
#include "core/whereabouts.h"
#include "cupti/gpu.h"
#include "lifecycle/control_folder.h"
#include "lifecycle/control_relay.h"
#include "lifecycle/status_answer.h"

#include <errno.h>

#define LOOK_NS (SECOND_NS / 5)
/* How long the answer to a detach waits for it. */
#define DETACHING_NS (3 * SECOND_NS)

/* How long the ranks of a launch without MPI have to find each other's relay. */
#define GATHERING_NS (10 * SECOND_NS)

static struct {
    pthread_mutex_t starting, switching;
    bool running, is_rank, finishing;
    atomic_bool ending;
    pthread_t thread;
    struct membership membership;
    struct relay *relay;
    uint32_t losses;
    uint64_t seen[CONTROL_SLOTS];
    struct control_command order; /* one whose moment is yet to come, if it has a serial */
    /* By clock_monotonic_ns. */
    int64_t joined, order_due;
    int64_t window_ends[PART_COUNT]; /* or 0 */
} control = {.starting = PTHREAD_MUTEX_INITIALIZER, .switching = PTHREAD_MUTEX_INITIALIZER};

static void throw_switches(unsigned parts, enum control_verb verb)
{
    pthread_mutex_lock(&control.switching);
    if (!control.finishing) {
        switches_set(parts, verb == CONTROL_START ? SWITCH_ON : SWITCH_OFF, "command");
        if (verb == CONTROL_DETACH)
            gpu_detach_soon();
    }
    pthread_mutex_unlock(&control.switching);
}

static void answer(const struct control_command *command)
{
    pthread_mutex_lock(&control.switching);
    bool finishing = control.finishing;
    pthread_mutex_unlock(&control.switching);
    struct bytes words = {0};
    WORDS_PUT_NUMBERS(&words, control.membership.member.rank, switched_on, switches_asked_for(),
                      finishing, gpu_is_detached());
    if (command->verb == CONTROL_STATUS && command->parts)
        status_answer(&words);
    if (!failure())
        membership_answer(&control.membership, command->serial, &words);
    ARRAY_FREE(&words);
}

static void obey(int64_t now)
{
    const struct control_command *order = &control.order;
    throw_switches((unsigned)order->parts, (enum control_verb)order->verb);
    for (int part = 0; part < PART_COUNT; part++)
        if (order->parts >> part & 1)
            control.window_ends[part] = order->duration_ns ? now + order->duration_ns : 0;
    while (order->verb == CONTROL_DETACH && !gpu_is_detached() && !control.ending &&
           clock_monotonic_ns() - now < DETACHING_NS)
        clock_sleep(DETACHING_NS / 400);
    answer(order);
    control.order.serial = 0;
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Gives the time until more is due. */
static int64_t do_what_is_due(void)
{
    int64_t now = clock_monotonic_ns();
    if (control.order.serial && control.order_due <= now)
        obey(now);
    int64_t next = control.order.serial ? earlier(control.order_due, now + LOOK_NS) : now + LOOK_NS;
    unsigned over = 0;
    for (int part = 0; part < PART_COUNT; part++) {
        int64_t *end = &control.window_ends[part];
        if (*end && *end <= now) {
            over |= 1U << part;
            *end = 0;
        } else if (*end) {
            next = earlier(next, *end);
        }
    }
    if (over)
        throw_switches(over, CONTROL_STOP);
    return next - clock_monotonic_ns();
}

/* A wall clock that is behind the sender's cannot put the moment off by more than the delay. */
static void take_order(const struct control_command *order)
{
    int64_t now = clock_monotonic_ns();
    if (control.order.serial)
        obey(now);
    int64_t age = clock_kernel_ns(CLOCK_REALTIME) - order->issued_unix_ns;
    control.order = *order;
    control.order_due = now + order->delay_ns - (age > 0 ? age : 0);
}

static void take_commands(void)
{
    struct control_commands commands = control.relay->commands;
    for (int slot = 0; slot < CONTROL_SLOTS; slot++) {
        const struct control_command *command = &commands.slot[slot];
        if (command->serial == control.seen[slot] || command->checksum != control_checksum(command))
            continue;
        control.seen[slot] = command->serial;
        if (slot == CONTROL_ORDER)
            take_order(command);
        else
            answer(command);
    }
}

static void read_for_the_node(void)
{
    struct control_commands commands;
    struct relay *relay = control.relay;
    if (membership_read_commands(&control.membership, &commands)) {
        if (memcmp(&commands, &relay->commands, sizeof commands) != 0) {
            relay->commands = commands;
            relay_announce(relay);
        }
    } else if (errno == ENOENT || errno == ESTALE) {
        relay->losses++;
    } else if (errno == EPERM && atomic_exchange(&relay->may_complain, false)) {
        say("commands from outside are ignored: %s.", failure());
    }
    failure_clear();
    if (relay_take_turn(&relay->dated_ns, CONTROL_SIGN_OF_LIFE_NS))
        membership_show_life(&control.membership);
}

static void serve(void)
{
    struct relay *relay = control.relay;
    /* A little less, so that no look just misses its turn. */
    int64_t period = control_period_ns(control.membership.member.ranks) - LOOK_NS / 10;
    for (uint32_t changes = relay->changes; !control.ending; changes = relay->changes) {
        whereabouts_look(NULL, NULL);
        if (relay_take_turn(&relay->read_ns, period))
            read_for_the_node();
        if (control.losses != relay->losses) {
            control.losses = relay->losses;
            membership_renew(&control.membership);
        }
        if (clock_monotonic_ns() - control.joined > GATHERING_NS)
            relay_hide();
        failure_clear();
        take_commands();
        relay_wait(relay, changes, do_what_is_due());
        failure_clear();
    }
}

/* Some launchers give a job the id of an earlier one, which may have been killed. */
static void ignore_stale_commands(int64_t started_unix_ns)
{
    struct control_commands commands;
    membership_read_commands(&control.membership, &commands);
    for (int slot = 0; slot < CONTROL_SLOTS; slot++)
        if (commands.slot[slot].issued_unix_ns < started_unix_ns)
            control.seen[slot] = commands.slot[slot].serial;
    if (control.relay->read_ns < started_unix_ns)
        control.relay->commands = commands;
}

static void leave(void)
{
    if (control.running) {
        control.ending = true;
        relay_announce(control.relay);
        pthread_join(control.thread, NULL);
    }
    if (control.relay) {
        relay_close(control.relay);
        membership_end(&control.membership);
    }
    control.running = false;
    control.relay = NULL;
    failure_clear();
}

static void join(const struct recording *recording, const struct job *job,
                 struct control_member member)
{
    /* Without a spool there is no journal for the switches to write to. */
    control.finishing = !spool_header();
    if (membership_begin(&control.membership, job->id, member)) {
        control.relay = relay_open(job->id, control.membership.node);
        if (member.ranks == 1)
            relay_hide();
        if (member.rank == 0)
            control.relay->may_complain = true;
        control.losses = control.relay->losses;
        control.joined = clock_monotonic_ns();
        control.ending = false;
        ignore_stale_commands(recording->role.process_started_ns);
        failure_clear();
        control.running = own_thread_start(&control.thread, serve);
        if (!control.running)
            failure_set("no thread could be started");
    }
    /* A job that records from the start has asked for nothing that it does not get. */
    if (recording->options.start == START_PAUSED)
        note_failure("ranktrace start cannot reach the job");
    failure_clear();
}

void control_start_unlinked(const struct recording *recording)
{
    const struct role *role = &recording->role;
    bool is_one_of_several = role_is_rank(role);
    pthread_mutex_lock(&control.starting);
    if (!control.is_rank && recording_state() == RECORDING_OPEN)
        join(recording, &recording->unlinked_job,
             (struct control_member){.rank = is_one_of_several ? role->launch.rank : 0,
                                     .ranks = is_one_of_several ? role->launch.ranks : 1,
                                     .is_helper = role->is_helper,
                                     .output = recording->unlinked_job.output});
    pthread_mutex_unlock(&control.starting);
}

void control_start_as_rank(const struct recording *recording, const struct job *job, int rank,
                           int ranks)
{
    pthread_mutex_lock(&control.starting);
    control.is_rank = true;
    leave();
    join(recording, job,
         (struct control_member){.rank = rank, .ranks = ranks, .output = job->output});
    pthread_mutex_unlock(&control.starting);
}

void control_settle(void)
{
    relay_hide();
}

void control_stop_switching(void)
{
    pthread_mutex_lock(&control.switching);
    control.finishing = true;
    pthread_mutex_unlock(&control.switching);
}

void control_stop(void)
{
    pthread_mutex_lock(&control.starting);
    leave();
    pthread_mutex_unlock(&control.starting);
}
