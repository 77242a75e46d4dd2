#include "cli/status.h"

#include "cli/phrases.h"
#include "cli/status_phrases.h"
#include "core/failure.h"
#include "core/switches.h"

#include <stdio.h>
#include <string.h>

enum { MOST_GROUPS = 6, MOST_DETAILS = 4, MOST_WAITS = 3 };

/* The ranks of which one thing can be said. */
struct group {
    struct ids ranks;
    struct ARRAY_OF(const struct thread_status *) threads;
    bool at_fault;
};

struct grouping {
    struct dictionary texts;
    struct ARRAY_OF(struct group) groups;
};

/* The ranks must come in order. */
static struct group *join(struct grouping *grouping, const char *text, int32_t rank)
{
    int32_t id = dictionary_add(&grouping->texts, text, strlen(text));
    if (id < 0 || !ARRAY_REACH(&grouping->groups, id))
        return NULL;
    struct group *group = &grouping->groups.at[id];
    bool has_it = group->ranks.count && group->ranks.at[group->ranks.count - 1] == rank;
    return has_it || ARRAY_PUSH(&group->ranks, rank) ? group : NULL;
}

static void grouping_free(struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->groups.count; i++) {
        ARRAY_FREE(&grouping->groups.at[i].ranks);
        ARRAY_FREE(&grouping->groups.at[i].threads);
    }
    ARRAY_FREE(&grouping->groups);
    dictionary_free(&grouping->texts);
}

static const char *phrase_of_recording(const struct job_rank *rank)
{
    if (rank->presence == RANK_LEFT || rank->finishing)
        return "Recording has ended";
    const char *detached = rank->detached && rank->asked_for & PART_cuda ? ", without CUPTI," : "";
    return rank->on ? phrase("Recording %s%s", phrase_of_parts(rank->on), detached)
                    : phrase("Paused%s", detached);
}

void status_print_recording(const struct running_job *job)
{
    struct grouping kinds = {0};
    for (size_t i = 0; i < job->ranks.count; i++)
        if (job->ranks.at[i].presence == RANK_ANSWERED || job->ranks.at[i].presence == RANK_LEFT)
            join(&kinds, phrase_of_recording(&job->ranks.at[i]), (int32_t)i);
    for (size_t i = 0; i < kinds.groups.count; i++)
        print_line("%s on %s.", (const char *)dictionary_key(&kinds.texts, (int32_t)i),
                   phrase_of_ranks(&kinds.groups.at[i].ranks));
    grouping_free(&kinds);
}

static const char *phrase_of_waits(const struct job_state *state,
                                   const struct thread_status *thread, bool all)
{
    static const char *const openings[] = {"", "one of: ", "some of: "};
    size_t count = thread->waits.count;
    size_t shown = all || count <= MOST_WAITS ? count : MOST_WAITS;
    const char *text = count > 1 ? openings[thread->needs] : "";
    for (size_t i = 0; i < shown; i++)
        text = phrase("%s%s%s", text, i ? "; " : "", phrase_of_wait(state, &thread->waits.at[i]));
    return shown < count ? phrase("%s; and %zu more", text, count - shown) : text;
}

static void print_waits(const struct job_state *state, const struct group *group, bool all)
{
    struct grouping details = {0};
    for (size_t i = 0; i < group->threads.count; i++)
        if (group->threads.at[i]->waits.count)
            join(&details, phrase_of_waits(state, group->threads.at[i], all),
                 group->threads.at[i]->rank);
    size_t count = details.groups.count;
    size_t shown = all || count <= MOST_DETAILS ? count : MOST_DETAILS - 1;
    for (size_t i = 0; i < shown; i++) {
        const struct ids *ranks = &details.groups.at[i].ranks;
        const char *what = dictionary_key(&details.texts, (int32_t)i);
        if (ranks->count == group->ranks.count)
            print_line("    waiting for %s", what);
        else
            print_line("    %s waiting for %s", phrase_of_ranks(ranks), what);
    }
    if (shown < count)
        print_line("    and %zu more such waits", count - shown);
    grouping_free(&details);
}

static const char *label_of(const struct thread_status *thread)
{
    return thread->is_main ? "" : phrase(", thread %s", thread->name);
}

static void print_group(const struct job_state *state, const struct group *group, bool all)
{
    int64_t least = INT64_MAX;
    int64_t most = 0;
    for (size_t i = 0; i < group->threads.count; i++) {
        int64_t ns = group->threads.at[i]->ns;
        least = ns < least ? ns : least;
        most = ns > most ? ns : most;
    }
    const char *time = phrase_of_time(least);
    if (most - least > SECOND_NS / 2 && strcmp(time, phrase_of_time(most)) != 0)
        time = phrase("%s to %s", time, phrase_of_time(most));
    const struct thread_status *first = group->threads.at[0];
    print_line("%s%s%s: %s", phrase_of_ranks(&group->ranks), label_of(first),
               group->threads.count > group->ranks.count
                   ? phrase(" (%zu threads)", group->threads.count)
                   : "",
               phrase_of_thread(first, time));
    print_waits(state, group, all);
}

/* Those at fault first, then the largest. */
static int compare_groups(const void *first, const void *second)
{
    const struct group *a = first;
    const struct group *b = second;
    if (a->at_fault != b->at_fault)
        return a->at_fault ? -1 : 1;
    if (a->ranks.count != b->ranks.count)
        return a->ranks.count > b->ranks.count ? -1 : 1;
    return a->threads.at[0] < b->threads.at[0] ? -1 : 1;
}

static void print_threads(const struct job_state *state, const struct hang *hang, bool all)
{
    struct grouping alike = {0};
    size_t culprit = 0;
    for (size_t i = 0; i < state->threads.count; i++) {
        const struct thread_status *thread = &state->threads.at[i];
        struct group *group = join(
            &alike, phrase("%s: %s", label_of(thread), phrase_of_thread(thread, "")), thread->rank);
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
        if (!group || !ARRAY_PUSH(&group->threads, thread))
            return;
        while (culprit < hang->culprits.count && hang->culprits.at[culprit] < thread->rank)
            culprit++;
        group->at_fault |=
            culprit < hang->culprits.count && hang->culprits.at[culprit] == thread->rank;
    }
    size_t count = alike.groups.count;
    size_t shown = all || count <= MOST_GROUPS + 1 ? count : MOST_GROUPS;
    if (count) {
        qsort(alike.groups.at, count, sizeof *alike.groups.at, compare_groups);
        putchar('\n');
    }
    for (size_t i = 0; i < shown; i++)
        print_group(state, &alike.groups.at[i], all);
    if (shown < count)
        print_line("and %zu more groups, which --all shows", count - shown);
    grouping_free(&alike);
}

bool status_show(const struct running_job *job, bool json, bool all)
{
    static struct job_state state;
    static struct hang hang;
    static struct sentences verdict;
    if (job_state_read(job, &state))
        hang_find(&state, &hang);
    if (failure())
        return false;
    phrase_verdict(&state, &hang, &verdict);
    if (json) {
        status_print_json(&state, &hang, &verdict);
        return true;
    }
    print_line("Job %.8s has %zu rank%s on %d node%s, and writes %s.", job->id, job->ranks.count,
               job->ranks.count == 1 ? "" : "s", job->nodes, job->nodes == 1 ? "" : "s",
               *job->output ? job->output : "no trace");
    status_print_recording(job);
    print_threads(&state, &hang, all);
    for (size_t i = 0; i < verdict.count; i++) {
        if (i == 0)
            putchar('\n');
        print_line("%s", verdict.at[i]);
    }
    return !failure();
}
