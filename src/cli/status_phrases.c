#include "cli/status_phrases.h"

#include "cli/phrases.h"

#include <ctype.h>
#include <string.h>

enum { MOST_NAMED = 4 };

static const char *phrase_of_place(const char *opening, const struct source_frame *place)
{
    if (!place->function)
        return "";
    const char *slash = strrchr(place->file, '/');
    return phrase("%s%.100s%s", opening, place->function,
                  place->line ? phrase(" (%s:%d)", slash ? slash + 1 : place->file, place->line)
                              : "");
}

const char *phrase_of_thread(const struct thread_status *thread, const char *time)
{
    const struct source_frame *python = &thread->python;
    const char *from = phrase_of_place(" from ", &thread->places[PLACE_OF_CALL]);
    const char *now =
        phrase_of_place("; now in ", python->function ? python : &thread->places[PLACE_NOW]);
    if (thread->state == THREAD_NO_CALL)
        return phrase("in no call that ranktrace follows%s", now);
    if (thread->state == THREAD_AFTER_CALL)
        return phrase("in its own code for %s, since %s%s%s", time, thread->call, from, now);
    return phrase("%s %s for %s%s%s%s", thread->state == THREAD_POLLING ? "polling with" : "in",
                  thread->call, time, from, phrase_of_place(*from ? " under " : " from ", python),
                  *thread->inner_call ? phrase("; within it in %s", thread->inner_call) : "");
}

static const char *phrase_of_comm(const struct job_state *state, int64_t id)
{
    const struct comm_status *comm = job_state_comm(state, id);
    return *comm->name ? comm->name
                       : phrase("a communicator of %s", phrase_of_ranks(&comm->members));
}

static const char *phrase_of_message(const struct job_state *state, const struct wait *wait)
{
    const char *peer = wait->peer < 0 ? "any rank" : phrase("rank %d", wait->peer);
    const char *tag = wait->tag < 0 ? "any tag" : phrase("tag %lld", (long long)wait->tag);
    return phrase("%s%s%s (%s, %s)%s", wait->kind == WAIT_FOR_RECEIVE ? "a message from " : "",
                  peer, wait->kind == WAIT_FOR_SEND ? " to take a message" : "", tag,
                  phrase_of_comm(state, wait->comm),
                  wait->ranks->ranks.count ? "" : ", which both sides have posted");
}

const char *phrase_of_wait(const struct job_state *state, const struct wait *wait)
{
    const struct ids *ranks = &wait->ranks->ranks;
    if (wait->kind == WAIT_FOR_UNKNOWN)
        return "a request that is not known";
    if (wait->kind == WAIT_FOR_RECEIVE || wait->kind == WAIT_FOR_SEND)
        return phrase_of_message(state, wait);
    const char *what = wait->kind == WAIT_FOR_FINALIZE
                           ? "MPI_Finalize"
                           : phrase("collective %lld of %s", (long long)wait->tag + 1,
                                    phrase_of_comm(state, wait->comm));
    if (!ranks->count)
        return phrase("the end of %s, which all have reached", what);
    return phrase("%s to reach %s%s", phrase_of_ranks(ranks), what,
                  wait->ranks->mismatch ? ", for which the ranks have called different functions"
                                        : "");
}

static const char *capital(const char *text)
{
    return phrase("%c%s", toupper((unsigned char)*text), text + 1);
}

static const char *phrase_of_rank(const struct job_state *state, int32_t number)
{
    const struct job_rank *rank = &state->job->ranks.at[number];
    const struct thread_status *thread = hang_thread_of(state, number);
    const char *who =
        rank->host ? phrase("Rank %d (pid %lld on %s)", number, (long long)rank->pid, rank->host)
                   : phrase("Rank %d", number);
    if (thread)
        return phrase("%s is %s.", who, phrase_of_thread(thread, phrase_of_time(thread->ns)));
    return phrase("%s %s.", who,
                  rank->presence == RANK_LEFT   ? "has ended"
                  : rank->presence == RANK_DEAD ? "is gone"
                                                : "did not answer");
}

static void name_ranks(const struct job_state *state, const struct ids *ranks,
                       struct sentences *out)
{
    for (size_t i = 0; i < ranks->count && i < MOST_NAMED; i++)
        (void)ARRAY_PUSH(out, phrase_of_rank(state, ranks->at[i]));
}

static const char *phrase_of_cycle(const struct ids *cycle)
{
    if (cycle->count == 1)
        return phrase("rank %d waits for itself", cycle->at[0]);
    const char *text = phrase("rank %d waits for rank %d", cycle->at[0], cycle->at[1]);
    for (size_t i = 2; i < cycle->count && i < MOST_NAMED; i++)
        text = phrase("%s, which waits for rank %d", text, cycle->at[i]);
    if (cycle->count > MOST_NAMED)
        text = phrase("%s, and so on through %zu ranks to rank %d", text, cycle->count,
                      cycle->at[cycle->count - 1]);
    return phrase("%s, which waits for rank %d", text, cycle->at[0]);
}

/* For waits whose object is not known, such as those in CUDA or in a window's fence. */
static void name_long_calls(const struct job_state *state, struct sentences *out)
{
    struct ids lists[2] = {0};
    for (int32_t rank = 0; (size_t)rank < state->job->ranks.count; rank++) {
        const struct thread_status *thread = hang_thread_of(state, rank);
        if (thread)
            (void)ARRAY_PUSH(&lists[thread->state >= THREAD_IN_CALL && thread->ns >= HANG_LEAST_NS],
                             rank);
    }
    if (lists[1].count)
        (void)ARRAY_PUSH(
            out, phrase("%s %s been in one call for over a second%s; no rank is known "
                        "to hold %s up.",
                        capital(phrase_of_ranks(&lists[1])), lists[1].count == 1 ? "has" : "have",
                        lists[0].count ? phrase(", unlike %s", phrase_of_ranks(lists)) : "",
                        lists[1].count == 1 ? "it" : "them"));
    else if (lists[0].count)
        (void)ARRAY_PUSH(out, "No rank that answered has been in one call for over a second.");
    ARRAY_FREE(&lists[0]);
    ARRAY_FREE(&lists[1]);
}

void phrase_verdict(const struct job_state *state, const struct hang *hang, struct sentences *out)
{
    if (hang->cycle.count) {
        (void)ARRAY_PUSH(out, phrase("Deadlock of %s: %s.", phrase_of_ranks(&hang->deadlocked),
                                     phrase_of_cycle(&hang->cycle)));
        name_ranks(state, &hang->cycle, out);
    }
    if (hang->culprits.count) {
        (void)ARRAY_PUSH(
            out, phrase("%s %s %sheld up by %s%s.", capital(phrase_of_ranks(&hang->waiting)),
                        hang->waiting.count == 1 ? "is" : "are", hang->cycle.count ? "also " : "",
                        hang->unsure && hang->culprits.count > 1 ? "one or more of " : "",
                        phrase_of_ranks(&hang->culprits)));
        name_ranks(state, &hang->culprits, out);
    }
    if (!out->count)
        name_long_calls(state, out);
}
