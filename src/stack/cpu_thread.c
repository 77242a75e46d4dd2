#include "stack/cpu_thread.h"

#include "core/journal.h"
#include "core/notes.h"
#include "core/own_thread.h"

#include <errno.h>
#include <unistd.h>

/* A thread that has run for so many intervals without a sample is in the kernel, or is deaf. */
enum { SILENT_INTERVALS = 3 };

/* A mask may hold for a moment only, so it is believed after so many looks. */
enum { GLIMPSES = 2 };

static struct cpu_sample sample;

static int64_t at_least(int64_t value, int64_t least)
{
    return value > least ? value : least;
}

static struct cpu_moment look_at(int32_t tid)
{
    int64_t cpu_ns = task_cpu_ns(tid);
    return (struct cpu_moment){clock_now(), cpu_ns};
}

/* The counter's ticks in so much time. */
static int64_t ticks(const struct cpu_round *round, int64_t ns)
{
    int64_t passed_ns = at_least(round->now.monotonic_ns - round->before.monotonic_ns, 1);
    return (int64_t)((double)ns * (double)(round->now.counter - round->before.counter) /
                     (double)passed_ns);
}

int64_t cpu_round_clip(const struct cpu_round *round, int64_t time)
{
    int64_t closed = *round->closed;
    return time < closed ? time : closed;
}

/* The collector hears a little late that the window has closed, and keeps nothing of that time. */
static void mark(struct cpu_thread *thread, const struct cpu_round *round, struct cpu_moment at,
                 enum cpu_state state, uint32_t frame)
{
    at.time = at_least(at.time, thread->marked.time);
    at.cpu_ns = at_least(at.cpu_ns, thread->marked.cpu_ns);
    if (state != CPU_BLOCKED)
        thread->settled_cpu_ns = at.cpu_ns;
    int64_t kept = at_least(cpu_round_clip(round, at.time), thread->marked.time);
    if (kept < at.time) {
        double share =
            (double)(kept - thread->marked.time) / (double)(at.time - thread->marked.time);
        at.cpu_ns =
            thread->marked.cpu_ns + (int64_t)((double)(at.cpu_ns - thread->marked.cpu_ns) * share);
        at.time = kept;
        state = state == CPU_SAMPLED ? CPU_UNSAMPLED : state;
    }
    struct cpu_mark_record record = {thread->tid, at.time, at.cpu_ns - thread->marked.cpu_ns, state,
                                     frame};
    if (!put_cpu_mark(&this_lane, record))
        loss_add(TABLE_cpu_samples, this_lane.cause, 1, thread->marked.time, at.time);
    thread->marked = at;
}

/* A wait is marked when it is first seen, and again with the last moment at which it still held. */
static void mark_wait_so_far(struct cpu_thread *thread, const struct cpu_round *round)
{
    if (thread->blocked && thread->seen.time > thread->marked.time)
        mark(thread, round, thread->seen, CPU_BLOCKED, thread->blocked_frame);
}

/* Counts the samples that were due in so much CPU time. The remainder is carried over. */
static void lose_time(const struct cpu_round *round, enum loss_cause cause, int64_t ns,
                      int64_t since)
{
    static int64_t left_over_ns[LOSS_CAUSE_COUNT];
    int64_t *left_ns = &left_over_ns[cause];
    if (since >= *round->closed)
        return;
    *left_ns += ns;
    if (*left_ns >= round->period_ns)
        loss_add(TABLE_cpu_samples, cause, *left_ns / round->period_ns, since,
                 cpu_round_clip(round, clock_now()));
    *left_ns %= round->period_ns;
}

static void collect(struct cpu_thread *thread, const struct cpu_round *round)
{
    int64_t since = thread->marked.time;
    int64_t lost = atomic_exchange(&thread->inbox->lost, 0);
    while (cpu_inbox_read(thread->inbox, &sample)) {
        thread->doubts = 0;
        mark(thread, round, (struct cpu_moment){sample.time, sample.cpu_ns}, CPU_SAMPLED,
             cpu_stack_frame(&sample.stack));
    }

    for (struct cpu_leaf leaf; cpu_source_read(&thread->inbox->source, &leaf, &lost);) {
        struct cpu_moment at = {round->now.counter +
                                    ticks(round, leaf.monotonic_ns - round->now.monotonic_ns),
                                at_least(thread->settled_cpu_ns, thread->began.cpu_ns) +
                                    leaf.cpu_ns - thread->leaf_cpu_ns};
        thread->leaf_cpu_ns = leaf.cpu_ns;
        /* The event's clock also runs while a hypervisor has taken the core away. */
        int64_t most = task_cpu_ns(thread->tid);
        if (most >= 0 && at.cpu_ns > most)
            at.cpu_ns = most;
        cpu_stack_of_leaf(&sample.stack, leaf.pc);
        mark(thread, round, at, CPU_SAMPLED, cpu_stack_frame(&sample.stack));
    }
    if (lost)
        loss_add(TABLE_cpu_samples, LOSS_CPU_FULL, lost, since, cpu_round_clip(round, clock_now()));
}

static enum cpu_method open_source(struct cpu_thread *thread, const struct cpu_round *round)
{
    struct cpu_source *source = &thread->inbox->source;
    enum cpu_method method = thread->by_signal ? CPU_BY_PERF : CPU_BY_PERF_LEAF;
    if (round->use_perf && cpu_source_open(source, method, thread->tid, round->period_ns))
        return method;
    int cause = errno;
    if (!thread->by_signal || !cpu_source_open(source, CPU_BY_TIMER, thread->tid, round->period_ns))
        return CPU_BY_NOTHING;
    int64_t interval_ns = cpu_source_interval(CPU_BY_TIMER, round->period_ns);
    if (round->use_perf && cause != ESRCH && interval_ns > round->period_ns)
        note("CPU samples are taken at %d Hz, by a timer: perf_event_open failed (%s); it needs "
             "kernel.perf_event_paranoid of 2 or less, and a page of locked memory for each thread",
             (int)(1000000000 / interval_ns), strerror(cause));
    return CPU_BY_TIMER;
}

static void begin_method(struct cpu_thread *thread, const struct cpu_round *round, bool by_signal)
{
    /* The merge looks the thread up by its id at this time, when it was known to live. */
    int64_t alive = round->now.counter;
    thread->by_signal = by_signal;
    thread->doubts = 0;
    thread->inbox->open = by_signal;
    thread->method = open_source(thread, round);
    thread->interval_ns = cpu_source_interval(thread->method, round->period_ns);
    thread->leaf_cpu_ns = 0;
    thread->began = thread->seen;
    /* A timer fires only at ticks, which a thread that shares its core often misses. */
    int64_t longest = thread->interval_ns * (thread->method == CPU_BY_TIMER ? 6 : 3) / 2;
    struct cpu_begin_record record = {alive,
                                      thread->tid,
                                      thread->marked.time,
                                      thread->method,
                                      round->rate,
                                      thread->interval_ns,
                                      longest,
                                      journal_text(thread->name)};
    if (!put_cpu_begin(&this_lane, record))
        lane_lose(&this_lane, TABLE_cpu_sampling);
}

/* Threads are born with every signal blocked, so only one that has run like that is noted. */
static void account_for_deafness(struct cpu_thread *thread, const struct cpu_round *round)
{
    int64_t ran_ns = thread->seen.cpu_ns - thread->began.cpu_ns;
    if (thread->method == CPU_BY_NOTHING) {
        lose_time(round, LOSS_CPU_DEAF, ran_ns - thread->deaf_ns, thread->began.time);
        thread->deaf_ns = ran_ns;
    }
    if (!thread->by_signal && round->renew && ran_ns > 50000000)
        note("the CPU samples of some threads %s: %s; /cpu/sampling lists them",
             thread->method == CPU_BY_NOTHING ? "are missing" : "have only their innermost frame",
             round->has_signal ? "they block SIGURG" : "the program handles SIGURG itself");
}

static void end_method(struct cpu_thread *thread, const struct cpu_round *round)
{
    struct cpu_round last = *round;
    last.renew = true;
    cpu_source_silence(&thread->inbox->source);
    thread->inbox->open = false;
    mark_wait_so_far(thread, round);
    collect(thread, round);
    cpu_source_close(&thread->inbox->source);
    mark(thread, round, thread->seen, CPU_UNSAMPLED, 0);
    account_for_deafness(thread, &last);
    thread->deaf_ns = 0;
    thread->blocked = false;
}

static enum task_mask mask_of(const struct cpu_thread *thread, const struct cpu_round *round)
{
    return round->has_signal && !thread->inbox->interrupts ? task_mask_for(thread->tid, CPU_SIGNAL)
                                                           : MASK_CLOSED;
}

/* A thread inherits its name, so that of the process tells nothing. */
static bool is_ours(const struct cpu_thread *thread)
{
    char process[TASK_NAME_SIZE] = "";
    if (strcmp(thread->name, OWN_THREAD_NAME) != 0)
        return false;
    task_name(getpid(), process);
    return strcmp(process, OWN_THREAD_NAME) != 0;
}

bool cpu_thread_begin(struct cpu_thread *thread, const struct cpu_round *round, int32_t tid,
                      bool is_new)
{
    *thread = (struct cpu_thread){.tid = tid};
    task_name(tid, thread->name);
    thread->marked = thread->seen = look_at(tid);
    if (thread->seen.cpu_ns < 0)
        return false;
    if (is_new) {
        int64_t born = thread->seen.time - ticks(round, thread->seen.cpu_ns);
        thread->marked = (struct cpu_moment){born, 0};
    }
    thread->marked.time = cpu_round_clip(round, thread->marked.time);
    thread->first_cpu_ns = thread->settled_cpu_ns = thread->marked.cpu_ns;
    if (is_ours(thread))
        return true;
    thread->inbox = cpu_inbox_of(tid);
    if (!thread->inbox) {
        note("some threads have no CPU samples: there was no memory for them");
        return true;
    }
    begin_method(thread, round, mask_of(thread, round) == MASK_OPEN);
    if (is_new) {
        lose_time(round, LOSS_CPU_UNSEEN, thread->seen.cpu_ns, thread->marked.time);
        mark(thread, round, thread->seen, CPU_UNSAMPLED, 0);
    }
    return true;
}

/* What the kernel shows counts only if the thread has stood still all the while. */
void cpu_thread_look_for_wait(struct cpu_thread *thread, const struct cpu_round *round)
{
    if (!thread->inbox || thread->blocked || thread->busy)
        return;
    struct task_wait wait;
    if (task_cpu_ns(thread->tid) != thread->seen.cpu_ns || !task_is_blocked(thread->tid, &wait))
        return;
    cpu_stack_of_wait(&sample.stack, thread->tid, &wait);
    if (task_cpu_ns(thread->tid) != thread->seen.cpu_ns)
        return;
    thread->blocked = true;
    thread->blocked_frame = cpu_stack_frame(&sample.stack);
    mark(thread, round, thread->seen, CPU_BLOCKED, thread->blocked_frame);
}

static void review_method(struct cpu_thread *thread, const struct cpu_round *round, bool ran,
                          bool silent)
{
    bool by_signal = thread->by_signal;
    if (by_signal && (silent || !round->has_signal || thread->inbox->interrupts)) {
        enum task_mask mask = mask_of(thread, round);
        thread->doubts = mask == MASK_FULL ? thread->doubts + 1 : 0;
        by_signal = mask != MASK_CLOSED && thread->doubts < GLIMPSES;
        if (by_signal)
            cpu_source_revive(&thread->inbox->source, round->period_ns);
    } else if (!by_signal && ran) {
        thread->doubts = mask_of(thread, round) == MASK_OPEN ? thread->doubts + 1 : 0;
        by_signal = thread->doubts >= GLIMPSES;
    }
    if (by_signal == thread->by_signal)
        return;
    if (!by_signal)
        lose_time(round, LOSS_CPU_DEAF, at_least(thread->seen.cpu_ns - thread->settled_cpu_ns, 0),
                  thread->marked.time);
    end_method(thread, round);
    if (!by_signal && round->has_signal)
        cpu_signal_discard();
    begin_method(thread, round, by_signal);
}

static void finish(struct cpu_thread *thread, const struct cpu_round *round, bool exited)
{
    if (!thread->inbox)
        return;
    end_method(thread, round);
    thread->seen = thread->marked;
    put_cpu_end(&this_lane, (struct cpu_end_record){clock_now(), thread->tid, exited,
                                                    journal_text(thread->name)});
    if (exited)
        cpu_inbox_return(thread->inbox);
}

bool cpu_thread_follow(struct cpu_thread *thread, const struct cpu_round *round)
{
    struct cpu_moment now = look_at(thread->tid);
    if (now.cpu_ns < thread->seen.cpu_ns) { /* or its id is another thread's already */
        finish(thread, round, true);
        return false;
    }
    int64_t ran_ns = now.cpu_ns - thread->seen.cpu_ns;
    thread->busy = ticks(round, ran_ns) > (now.time - thread->seen.time) / 10 * 9;
    if (thread->inbox && (ran_ns || round->renew))
        mark_wait_so_far(thread, round);
    thread->blocked &= !ran_ns;
    thread->seen = now;
    if (!thread->inbox)
        return true;

    /* Threads often name themselves as they start. */
    if (ran_ns && (round->renew || now.cpu_ns - ran_ns < 10000000))
        task_name(thread->tid, thread->name);
    if (ran_ns)
        collect(thread, round);
    bool silent = now.cpu_ns - thread->settled_cpu_ns > SILENT_INTERVALS * thread->interval_ns;
    review_method(thread, round, ran_ns > 0, silent);
    if (silent)
        mark(thread, round, now, CPU_UNSAMPLED, 0);
    account_for_deafness(thread, round);
    return true;
}

void cpu_thread_end(struct cpu_thread *thread, const struct cpu_round *round)
{
    task_name(thread->tid, thread->name);
    finish(thread, round, false);
}
