#include "cli/hang.h"

#include "core/failure.h"

#include <string.h>

struct search {
    struct job_state *state;
    struct dictionary shared_keys;
    struct ARRAY_OF(struct awaited_ranks *) shared;
    bool *waits, *stuck; /* by rank */
    int round;
};

static bool has_lasted(const struct thread_status *thread)
{
    return thread->state >= THREAD_IN_CALL && thread->ns >= HANG_LEAST_NS;
}

static bool has_answered(const struct job_state *state, int32_t rank)
{
    return state->job->ranks.at[rank].presence == RANK_ANSWERED;
}

static bool fits(const struct wait *send, int32_t sender, const struct wait *receive,
                 int32_t receiver)
{
    return send->kind == WAIT_FOR_SEND && receive->kind == WAIT_FOR_RECEIVE &&
           send->comm == receive->comm && send->peer == receiver &&
           (receive->peer < 0 || receive->peer == sender) &&
           (receive->tag < 0 || receive->tag == send->tag);
}

/* Such a message is on its way, or has arrived. */
static bool has_other_side(const struct job_state *state, int32_t rank, const struct wait *wait)
{
    EACH_THREAD(thread, state, wait->peer)
        for (size_t i = 0; i < thread->waits.count; i++)
            if (fits(wait, rank, &thread->waits.at[i], wait->peer) ||
                fits(&thread->waits.at[i], wait->peer, wait, rank))
                return true;
    return false;
}

/* The name of a blocking collective, but for the suffix of its large-count form. */
static size_t collective_name_length(const struct thread_status *thread)
{
    size_t length = strlen(thread->call);
    if (strncmp(thread->call, "MPI_Wait", 8) == 0 || strncmp(thread->call, "MPI_Test", 8) == 0)
        return 0;
    return length > 2 && strcmp(thread->call + length - 2, "_c") == 0 ? length - 2 : length;
}

static bool is_in_other_function(const struct job_state *state, int32_t rank,
                                 const struct thread_status *waiter, const struct wait *wait)
{
    size_t length = collective_name_length(waiter);
    EACH_THREAD(thread, state, rank) {
        const struct wait *other = thread->waits.at;
        size_t other_length = collective_name_length(thread);
        if (length && other_length && other && other->kind == WAIT_FOR_COLLECTIVE &&
            other->comm == wait->comm && other->tag == wait->tag)
            return other_length != length || strncmp(thread->call, waiter->call, length) != 0;
    }
    return false;
}

static void fill_shared(const struct job_state *state, const struct thread_status *thread,
                        const struct wait *wait, struct awaited_ranks *awaited)
{
    if (wait->kind == WAIT_FOR_FINALIZE) {
        for (int32_t rank = 0; (size_t)rank < state->job->ranks.count; rank++)
            if (!state->job->ranks.at[rank].finishing &&
                state->job->ranks.at[rank].presence != RANK_LEFT)
                (void)ARRAY_PUSH(&awaited->ranks, rank);
        return;
    }
    const struct ids *members = &job_state_comm(state, wait->comm)->members;
    awaited->any = wait->kind == WAIT_FOR_RECEIVE;
    for (size_t i = 0; i < members->count; i++) {
        int32_t rank = members->at[i];
        bool differs = !awaited->any && is_in_other_function(state, rank, thread, wait);
        awaited->mismatch |= differs;
        if (awaited->any || differs || !has_answered(state, rank) ||
            job_state_collectives(state, wait->comm, rank) <= wait->tag)
            (void)ARRAY_PUSH(&awaited->ranks, rank);
    }
}

/* What many ranks wait for alike is worked out once, so the work does not grow with their square.
 */
static void resolve(struct search *search, const struct thread_status *thread, struct wait *wait)
{
    bool to_one =
        (wait->kind == WAIT_FOR_RECEIVE || wait->kind == WAIT_FOR_SEND) && wait->peer >= 0;
    if (!to_one && wait->kind != WAIT_FOR_UNKNOWN) {
        struct {
            int64_t kind, comm, number;
            char call[48];
        } key = {wait->kind, wait->comm, wait->kind == WAIT_FOR_COLLECTIVE ? wait->tag : 0, ""};
        strncpy(key.call, thread->call, sizeof key.call - 1);
        int32_t id = dictionary_add(&search->shared_keys, &key, sizeof key);
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
        if (id < 0 || !ARRAY_REACH(&search->shared, id))
            return;
        if (!search->shared.at[id] && (search->shared.at[id] = allocate(1, sizeof *wait->ranks)))
            fill_shared(search->state, thread, wait, search->shared.at[id]);
        wait->ranks = search->shared.at[id];
    } else if ((wait->ranks = allocate(1, sizeof *wait->ranks)) && to_one &&
               !has_other_side(search->state, thread->rank, wait)) {
        (void)ARRAY_PUSH(&wait->ranks->ranks, wait->peer);
    }
}

/* A rank in MPI_Finalize is at the end of its program, so it is no link in a chain of waits. */
static bool waits_for_others(const struct thread_status *thread)
{
    for (size_t i = 0; has_lasted(thread) && i < thread->waits.count; i++)
        if (thread->waits.at[i].kind != WAIT_FOR_FINALIZE && thread->waits.at[i].ranks->ranks.count)
            return true;
    return false;
}

static bool can_end(const struct search *search, struct awaited_ranks *awaited)
{
    const struct ids *ranks = &awaited->ranks;
    if (awaited->any && awaited->round != search->round) {
        awaited->round = search->round;
        for (size_t i = 0; i < ranks->count && awaited->free_so_far < ranks->count; i++)
            if (!search->stuck[ranks->at[i]])
                awaited->free_so_far = ranks->count;
    }
    while (!awaited->any && awaited->free_so_far < ranks->count &&
           !search->stuck[ranks->at[awaited->free_so_far]])
        awaited->free_so_far++;
    return awaited->free_so_far == ranks->count;
}

/* Where some of the waits may be over already, those whose other side is there are not the cause.
 */
static bool can_return(const struct search *search, const struct thread_status *thread)
{
    bool all = true;
    bool any = false;
    for (size_t i = 0; i < thread->waits.count; i++) {
        const struct wait *wait = &thread->waits.at[i];
        bool ends = can_end(search, wait->ranks);
        all &= ends;
        any |= ends && (thread->needs == NEEDS_ANY || wait->kind == WAIT_FOR_UNKNOWN ||
                        wait->ranks->ranks.count);
    }
    return thread->needs == NEEDS_ALL ? all : all || any;
}

/* Another thread that uses MPI may yet send what the others wait for. */
static bool can_go_on(const struct search *search, int32_t rank)
{
    EACH_THREAD(thread, search->state, rank)
        if (waits_for_others(thread) ? can_return(search, thread)
                                     : thread->in_mpi && thread->ns < HANG_LEAST_NS)
            return true;
    return false;
}

/* Up and down in turn, since a chain of waits mostly follows the ranks' order. */
static void release(struct search *search)
{
    int32_t ranks = (int32_t)search->state->job->ranks.count;
    for (bool changed = true; changed;) {
        changed = false;
        search->round++;
        for (int32_t i = 0; i < ranks; i++) {
            int32_t rank = search->round % 2 ? i : ranks - 1 - i;
            if (search->stuck[rank] && can_go_on(search, rank)) {
                search->stuck[rank] = false;
                changed = true;
            }
        }
    }
}

/* Itself only if there is no other. */
static int32_t stuck_rank_awaited_by(const struct search *search, int32_t rank)
{
    EACH_THREAD(thread, search->state, rank)
        for (size_t w = 0; waits_for_others(thread) && w < thread->waits.count; w++) {
            const struct awaited_ranks *awaited = thread->waits.at[w].ranks;
            for (size_t i = awaited->free_so_far; i < awaited->ranks.count; i++)
                if (search->stuck[awaited->ranks.at[i]] && awaited->ranks.at[i] != rank)
                    return awaited->ranks.at[i];
        }
    return rank;
}

static void find_cycle(const struct search *search, int32_t rank, struct ids *cycle)
{
    bool *visited = allocate(search->state->job->ranks.count, sizeof *visited);
    if (!visited)
        return;
    for (; !visited[rank]; rank = stuck_rank_awaited_by(search, rank))
        visited[rank] = true;
    for (; visited[rank]; rank = stuck_rank_awaited_by(search, rank)) {
        visited[rank] = false;
        (void)ARRAY_PUSH(cycle, rank);
    }
    free(visited);
}

/* Gives whether the thread waits for anyone. */
static bool blame(const struct thread_status *thread, bool finalizers, bool *blamed, bool *unsure)
{
    bool waits = false;
    for (size_t w = 0; has_lasted(thread) && w < thread->waits.count; w++) {
        struct awaited_ranks *awaited = thread->waits.at[w].ranks;
        if ((thread->waits.at[w].kind == WAIT_FOR_FINALIZE) != finalizers)
            continue;
        for (size_t i = 0; !awaited->blamed && i < awaited->ranks.count; i++)
            blamed[awaited->ranks.at[i]] = true;
        awaited->blamed = true;
        *unsure |= awaited->any || (thread->needs != NEEDS_ALL && thread->waits.count > 1);
        waits |= awaited->ranks.count > 0;
    }
    return waits;
}

static void conclude(const struct search *search, bool finalizers, bool *blamed, struct hang *hang)
{
    int32_t ranks = (int32_t)search->state->job->ranks.count;
    for (int32_t rank = 0; rank < ranks; rank++) {
        bool waits = false;
        EACH_THREAD(thread, search->state, rank)
            waits |= blame(thread, finalizers, blamed, &hang->unsure);
        if (waits)
            (void)ARRAY_PUSH(&hang->waiting, rank);
        if (search->stuck[rank])
            (void)ARRAY_PUSH(&hang->deadlocked, rank);
    }
    for (int32_t rank = 0; rank < ranks; rank++)
        if (blamed[rank] && !search->waits[rank])
            (void)ARRAY_PUSH(&hang->culprits, rank);
}

void hang_find(struct job_state *state, struct hang *hang)
{
    size_t ranks = state->job->ranks.count;
    bool *flags = allocate(3 * ranks, sizeof *flags);
    if (!flags)
        return;
    struct search search = {.state = state, .waits = flags, .stuck = flags + ranks};
    for (size_t i = 0; i < state->threads.count && !failure(); i++) {
        struct thread_status *thread = &state->threads.at[i];
        for (size_t w = 0; w < thread->waits.count; w++)
            resolve(&search, thread, &thread->waits.at[w]);
        if (!failure() && waits_for_others(thread))
            search.waits[thread->rank] = search.stuck[thread->rank] = true;
    }
    if (!failure()) {
        release(&search);
        conclude(&search, false, flags + 2 * ranks, hang);
        if (!hang->waiting.count)
            conclude(&search, true, flags + 2 * ranks, hang);
        if (hang->deadlocked.count)
            find_cycle(&search, hang->deadlocked.at[0], &hang->cycle);
    }
    dictionary_free(&search.shared_keys);
    ARRAY_FREE(&search.shared);
    free(flags);
}

static int weight(const struct thread_status *thread)
{
    return waits_for_others(thread)          ? 3
           : thread->state >= THREAD_IN_CALL ? 2
                                             : thread->state != THREAD_NO_CALL;
}

const struct thread_status *hang_thread_of(const struct job_state *state, int32_t rank)
{
    const struct thread_status *best = NULL;
    EACH_THREAD(thread, state, rank)
        if (!best || weight(thread) > weight(best) ||
            (weight(thread) == 1 && weight(best) == 1 && thread->ns < best->ns))
            best = thread;
    return best;
}
