#include "cli/spool_choice.h"

#include "core/failure.h"
#include "core/message.h"

#include <inttypes.h>

/* The kernel tells when a process started in ticks of 10 ms. */
#define HALF_A_TICK_NS 5e6

static bool is_helper(const struct found_spool *spool)
{
    return spool->unlinked.applies && spool->unlinked.is_helper;
}

/* A rank that died in MPI_Init may still have the id that the others had before they agreed. */
static bool was_left_behind(const struct found_spool *spool, const struct found_spool *other)
{
    return spool->unlinked.applies && spool->job != other->job && spool->job == other->former_job;
}

/* A helper process is a job of its own, which counts only if there is no other. */
static const struct found_spool *choose_job(const struct found_spools *found)
{
    const struct found_spool *first = &found->at[0];
    for (size_t i = 0; i < found->count && is_helper(first); i++)
        first = &found->at[i];
    for (size_t i = 0; i < found->count; i++)
        first = was_left_behind(first, &found->at[i]) ? &found->at[i] : first;
    for (const struct found_spool *spool = found->at; spool < found->at + found->count; spool++) {
        if (spool->job == first->job && spool->ranks != first->ranks)
            failure_set("%s disagrees with its job's other spools on the number of ranks",
                        spool->folder);
        else if (was_left_behind(spool, first))
            say("%s is left out: it never joined the job's other ranks.", spool->folder);
        else if (spool->job != first->job && is_helper(spool) && !is_helper(first))
            say("a helper process is left out: --job %016" PRIx64 " gives its trace.", spool->job);
        else if (spool->job != first->job)
            failure_set("there are spools of several jobs, among them %016" PRIx64
                        " and %016" PRIx64 ": choose one with --job",
                        first->job, spool->job);
    }
    return failure() ? NULL : first;
}

static bool are_copies(const struct found_spool *a, const struct found_spool *b)
{
    return !a->unlinked.applies || !b->unlinked.applies || a->started_ns == b->started_ns;
}

static bool is_of_earlier_launch(const struct found_spool *a, const struct found_spool *b)
{
    return a->ended_ns < b->unlinked.task_started_ns;
}

/* Without MPI a job's id comes from the launcher's variables, which a rerun may repeat and a rank's
 * children inherit. The latest launch counts, and in it the process that came first. */
static bool supersedes(const struct found_spool *a, const struct found_spool *b)
{
    if (are_copies(a, b))
        return a->progress > b->progress;
    if (is_of_earlier_launch(a, b) || is_of_earlier_launch(b, a))
        return is_of_earlier_launch(b, a);
    double lead = (double)b->unlinked.process_started_ns - (double)a->unlinked.process_started_ns;
    return lead > HALF_A_TICK_NS || (lead >= -HALF_A_TICK_NS && a->ended_ns > b->ended_ns);
}

/* A rank that left nothing in the latest launch must not be filled in from an earlier one. */
static void drop_earlier_launches(const struct found_spools *found, uint64_t job,
                                  struct chosen_spools *chosen)
{
    int64_t earlier_ended = INT64_MIN;
    for (const struct found_spool *spool = found->at; spool < found->at + found->count; spool++) {
        const struct found_spool *best = spool->job == job ? chosen->at[spool->rank] : spool;
        if (!are_copies(spool, best) && is_of_earlier_launch(spool, best) &&
            spool->ended_ns > earlier_ended)
            earlier_ended = spool->ended_ns;
    }
    for (size_t rank = 0; rank < chosen->count; rank++)
        if (chosen->at[rank] && chosen->at[rank]->unlinked.task_started_ns < earlier_ended)
            chosen->at[rank] = NULL;
}

static void name_left_out(const struct found_spools *found, uint64_t job,
                          const struct chosen_spools *chosen)
{
    const char *example = NULL;
    size_t count = 0;
    for (const struct found_spool *spool = found->at; spool < found->at + found->count; spool++) {
        const struct found_spool *best = spool->job == job ? chosen->at[spool->rank] : spool;
        if ((!best || !are_copies(spool, best)) && count++ == 0)
            example = spool->folder;
    }
    if (count)
        say("%zu spool%s left out, of an earlier launch or of a rank's further processes, such as "
            "%s. To use such a one, give the ranks' own folders as SPOOL.",
            count, count == 1 ? " is" : "s are", example);
}

bool spools_choose(const struct found_spools *found, struct chosen_spools *chosen)
{
    const struct found_spool *first = choose_job(found);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    if (!first || !ARRAY_RESIZE(chosen, (size_t)first->ranks) || !chosen->at)
        return false;
    for (const struct found_spool *spool = found->at; spool < found->at + found->count; spool++)
        if (spool->job == first->job &&
            (!chosen->at[spool->rank] || supersedes(spool, chosen->at[spool->rank])))
            chosen->at[spool->rank] = spool;
    drop_earlier_launches(found, first->job, chosen);
    name_left_out(found, first->job, chosen);
    return true;
}

static double duration(const struct found_spool *spool)
{
    return (double)spool->ended_ns - (double)spool->started_ns;
}

/* In MPI_Finalize rank 0 draws the cluster clock anew, and its spool may be from before that. */
static const struct found_spool *rank_0_if_current(const struct chosen_spools *chosen)
{
    const struct found_spool *first = chosen->count ? chosen->at[0] : NULL;
    for (size_t rank = 1; first && !first->has_final_clock && rank < chosen->count; rank++)
        if (chosen->at[rank] && chosen->at[rank]->has_final_clock)
            return NULL;
    return first;
}

const struct found_spool *spools_clock_reference(const struct chosen_spools *chosen)
{
    const struct found_spool *best = NULL;
    for (size_t rank = 0; rank < chosen->count; rank++) {
        const struct found_spool *spool = chosen->at[rank];
        if (spool && spool->unlinked.applies &&
            (!best || (spool->unlinked.counter_id == best->unlinked.counter_id &&
                       duration(spool) > duration(best))))
            best = spool;
    }
    return best ? best : rank_0_if_current(chosen);
}
