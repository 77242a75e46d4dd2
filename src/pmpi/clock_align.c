#include "pmpi/clock_align.h"

#include "core/hash.h"
#include "merge/tree.h"
#include "pmpi/waiting.h"

#include <limits.h>
#include <sched.h>
#include <unistd.h>

/* A pair stops at MAX_EXCHANGES, or at the time limit once it has MIN_EXCHANGES. The first ones pay
 * for waking up and connecting. */
enum { MIN_EXCHANGES = 4, MAX_EXCHANGES = 400, PAIR_LIMIT_NS = 20000000, SPIN_NS = 30000 };
enum { TAG_INVITE, TAG_STAMP };
enum level { ACROSS_HOSTS, WITHIN_HOST, LEVELS };

#define NO_MORE INT64_MIN

struct invitation {
    struct clock_map map;
    int64_t step_ns;
    int32_t rank, round, tsc;
};

static struct {
    MPI_Comm levels[LEVELS];
    int rank, round;
    int64_t step_ns;
    struct clock_offset offsets[CLOCK_PHASES];
} alignment;

/* Both sides run this same code between their stamps, so that the two ways take equally long. */
static int64_t swap_stamps(MPI_Comm comm, int peer, const int64_t *ours)
{
    int64_t theirs = NO_MORE;
    MPI_Request request;
    if (ours)
        pmpi.Send(ours, sizeof *ours, pmpi.byte, peer, TAG_STAMP, comm);
    if (pmpi.Irecv(&theirs, sizeof theirs, pmpi.byte, peer, TAG_STAMP, comm, &request) !=
        MPI_SUCCESS)
        return NO_MORE;
    int64_t since = clock_monotonic_ns();
    for (int done = 0; !done;) {
        if (pmpi.Test(&request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS)
            return NO_MORE;
        if (!done && clock_monotonic_ns() - since > SPIN_NS)
            sched_yield(); /* the peer may be waiting for this core */
    }
    return theirs;
}

static void serve(MPI_Comm comm, int child, const struct clock_map *map)
{
    struct invitation invitation = {*map, alignment.step_ns, alignment.rank, ++alignment.round,
                                    clock_is_tsc()};
    pmpi.Send(&invitation, sizeof invitation, pmpi.byte, child, TAG_INVITE, comm);
    for (int64_t heard = swap_stamps(comm, child, NULL); heard != NO_MORE;) {
        int64_t now = clock_now_fenced();
        heard = swap_stamps(comm, child, &now);
    }
}

static struct clock_offset ping(MPI_Comm comm, int parent, double rate, int32_t *count)
{
    static struct clock_exchange exchanges[MAX_EXCHANGES];
    int64_t now = clock_now_fenced();
    int64_t deadline = now + (int64_t)(PAIR_LIMIT_NS / rate);
    for (*count = 0; *count < MIN_EXCHANGES || (*count < MAX_EXCHANGES && now < deadline);) {
        int64_t sent = now;
        int64_t peer = swap_stamps(comm, parent, &sent);
        now = clock_now_fenced();
        exchanges[(*count)++] = (struct clock_exchange){sent, peer, now};
    }
    pmpi.Send(&(int64_t){NO_MORE}, sizeof(int64_t), pmpi.byte, parent, TAG_STAMP, comm);
    return clock_offset_of(exchanges, (size_t)*count);
}

static int64_t to_ns(int64_t ticks, double rate)
{
    return (int64_t)((double)ticks * rate * (1 + CLOCK_DRIFT_LIMIT)) + 1;
}

/* Ranks of one host use one correction if every ping-pong so far fits their having one counter. */
static void follow(enum level level, int parent, enum clock_phase phase, double rate,
                   struct spool_clock *clock)
{
    MPI_Comm comm = alignment.levels[level];
    struct invitation from = {0};
    MPI_Request request;
    pmpi.Irecv(&from, sizeof from, pmpi.byte, parent, TAG_INVITE, comm, &request);
    wait_for(&request, -1);
    struct clock_measurement *now = &clock->measurements[phase];
    alignment.offsets[phase] = ping(comm, parent, rate, &now->exchanges);
    now->round_trip_ns = to_ns(alignment.offsets[phase].round_trip, rate);
    now->peer = from.rank;
    now->round = alignment.round = from.round;

    int64_t early = alignment.offsets[PHASE_INIT].same_within;
    int64_t late = alignment.offsets[phase].same_within;
    bool shared = level == WITHIN_HOST && from.tsc == clock_is_tsc() && early >= 0 && late >= 0;
    /* Each side's readings, in the ping-pongs and in its stamps, are up to a step old. */
    int64_t steps = alignment.step_ns + from.step_ns;
    int64_t shared_within = to_ns(early > late ? early : late, rate) + steps;
    for (enum clock_phase each = PHASE_INIT; each <= phase; each++) {
        const struct clock_offset *offset = &alignment.offsets[each];
        int64_t theirs = shared ? offset->counter : offset->peer;
        int64_t within = shared ? shared_within : to_ns(offset->error, rate) + steps;
        clock->measurements[each].shared = shared;
        clock->measurements[each].point =
            (struct clock_point){offset->counter, clock_map_time(&from.map, theirs),
                                 clock_map_error(&from.map, theirs) + within};
    }
    if (shared) {
        clock->map = from.map;
        clock->map.first_error += (double)shared_within;
        clock->map.last_error += (double)shared_within;
    } else {
        clock->map = clock_fit(clock->measurements[PHASE_INIT].point, now->point, rate);
    }
}

/* The cluster clock is rank 0's counter, at the mean rate of its monotonic clock over the run, and
 * set by its wall clock at the start. */
static void define(enum clock_phase phase, struct clock_pair started, struct clock_pair now,
                   double rate, struct spool_clock *clock)
{
    struct clock_point first = {started.counter, started.unix_ns, 0};
    struct clock_point last = {now.counter,
                               started.unix_ns + (now.monotonic_ns - started.monotonic_ns), 0};
    clock->map = clock_fit(phase == PHASE_INIT ? last : first, last, rate);
    clock->measurements[phase] = (struct clock_measurement){.point = last, .peer = -1};
    struct clock_point *earlier = &clock->measurements[PHASE_INIT].point;
    earlier->time = clock_map_time(&clock->map, earlier->counter);
}

/* Not MPI_Comm_split_type, which can hang in Open MPI 4.1.6. Two hosts of one colour do no harm,
 * since a rank shares its parent's line only if their counters agree. */
static int colour_of_host(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return (int)(hash_bytes(host, strlen(host)) & INT_MAX);
}

static void make_levels(MPI_Comm comm)
{
    int on_host;
    pmpi.Comm_rank(comm, &alignment.rank);
    pmpi.Comm_split(comm, colour_of_host(), alignment.rank, &alignment.levels[WITHIN_HOST]);
    pmpi.Comm_rank(alignment.levels[WITHIN_HOST], &on_host);
    pmpi.Comm_split(comm, on_host == 0 ? 0 : MPI_UNDEFINED, alignment.rank,
                    &alignment.levels[ACROSS_HOSTS]);
}

void clock_align(MPI_Comm comm, enum clock_phase phase, struct clock_pair started,
                 struct spool_clock *clock)
{
    if (phase == PHASE_INIT)
        make_levels(comm);
    struct clock_pair now = clock_pair_now();
    double rate = clock_rate_between(started, now);
    if (phase == PHASE_INIT)
        alignment.step_ns = to_ns(clock_step(), rate);
    alignment.round = 0;
    if (alignment.rank == 0)
        define(phase, started, now, rate, clock);

    for (enum level level = ACROSS_HOSTS; level < LEVELS; level++) {
        MPI_Comm *peers = &alignment.levels[level];
        if (*peers == pmpi.comm_null)
            continue;
        int member;
        int members;
        pmpi.Comm_rank(*peers, &member);
        pmpi.Comm_size(*peers, &members);
        struct tree tree = tree_of(member, members);
        if (tree.parent >= 0)
            follow(level, tree.parent, phase, rate, clock);
        /* The largest subtree first, so that it works while the others are served. */
        for (int i = tree.child_count; i-- > 0;)
            serve(*peers, tree.children[i], &clock->map);
        if (phase == PHASE_FINALIZE)
            pmpi.Comm_free(peers);
    }
    __atomic_store_n(&clock->phases, phase + 1, __ATOMIC_RELEASE);
}
