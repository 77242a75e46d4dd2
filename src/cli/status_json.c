/* `ranktrace status --json`. docs/control.md describes the fields. */
#include "cli/status.h"

#include "core/switches.h"
#include "core/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* With the ranks that it waits for in every wait, the text would grow with the ranks' square. */
enum { MOST_AWAITED = 64 };

static void put_text(const char *before, const char *text)
{
    struct bytes clean = {0};
    fputs(before, stdout);
    if (!text || !text_append_clean(&clean, text, strlen(text), TEXT_FOR_TERMINAL)) {
        fputs("null", stdout);
    } else {
        putchar('"');
        for (size_t i = 0; i < clean.count; i++)
            printf("%s%c", strchr("\"\\", clean.at[i]) ? "\\" : "", clean.at[i]);
        putchar('"');
    }
    ARRAY_FREE(&clean);
}

static void put_number(const char *key, int64_t number)
{
    if (number < 0)
        printf(", \"%s\": null", key);
    else
        printf(", \"%s\": %" PRId64, key, number);
}

static void put_ranks(const char *key, const struct ids *ranks, size_t most)
{
    printf(", \"%s\": [", key);
    for (size_t i = 0; i < ranks->count && i < most; i++)
        printf("%s%d", i ? ", " : "", ranks->at[i]);
    putchar(']');
}

static void put_place(const char *key, const struct source_frame *place)
{
    printf(", \"%s\": %s", key, place->function ? "{" : "null");
    if (!place->function)
        return;
    put_text("\"function\": ", place->function);
    put_text(", \"file\": ", *place->file ? place->file : NULL);
    put_number("line", place->line ? place->line : -1);
    putchar('}');
}

static void put_wait(const struct job_state *state, const struct wait *wait)
{
    static const char *const kinds[] = {"unknown", "receive", "send", "collective", "finalize"};
    bool is_message = wait->kind == WAIT_FOR_RECEIVE || wait->kind == WAIT_FOR_SEND;
    const char *comm = job_state_comm(state, wait->comm)->name;
    put_text("{\"kind\": ", kinds[wait->kind]);
    put_text(", \"comm\": ", *comm ? comm : NULL);
    put_number("peer", is_message ? wait->peer : -1);
    put_number("tag", is_message ? wait->tag : -1);
    put_number("number", wait->kind == WAIT_FOR_COLLECTIVE ? wait->tag + 1 : -1);
    put_ranks("ranks", &wait->ranks->ranks, MOST_AWAITED);
    put_number("rank_count", (int64_t)wait->ranks->ranks.count);
    putchar('}');
}

static void put_thread(const struct job_state *state, const struct thread_status *thread)
{
    static const char *const states[] = {"no_call", "after_call", "in_call", "polling"};
    static const char *const needs[] = {"all", "any", "some"};
    printf("\n   {\"tid\": %d, \"main\": %s", thread->tid, thread->is_main ? "true" : "false");
    put_text(", \"name\": ", thread->name);
    put_text(", \"state\": ", states[thread->state]);
    put_text(", \"call\": ", *thread->call ? thread->call : NULL);
    put_text(", \"inner_call\": ", *thread->inner_call ? thread->inner_call : NULL);
    if (thread->state == THREAD_NO_CALL)
        put_number("seconds", -1);
    else
        printf(", \"seconds\": %.1f", (double)thread->ns / 1e9);
    put_place("from", &thread->places[PLACE_OF_CALL]);
    put_place("now", &thread->places[PLACE_NOW]);
    put_place("python", &thread->python);
    put_text(", \"needs\": ", needs[thread->needs]);
    fputs(", \"waits\": [", stdout);
    for (size_t i = 0; i < thread->waits.count; i++) {
        fputs(i ? ", " : "", stdout);
        put_wait(state, &thread->waits.at[i]);
    }
    fputs("]}", stdout);
}

static void put_rank(const struct job_state *state, size_t number)
{
    static const char *const presences[] = {"unseen", "dead", "ended", "silent", "answered"};
    const struct job_rank *rank = &state->job->ranks.at[number];
    printf("%s\n  {\"rank\": %zu", number ? "," : "", number);
    put_text(", \"host\": ", rank->host);
    put_number("pid", rank->pid ? rank->pid : -1);
    put_text(", \"presence\": ", presences[rank->presence]);
    fputs(", \"recording\": [", stdout);
    for (int part = 0, count = 0; part < PART_COUNT && !rank->finishing; part++)
        if (rank->on >> part & 1)
            put_text(count++ ? ", " : "", part_name(part));
    printf("], \"detached\": %s, \"threads\": [",
           rank->detached && rank->asked_for & PART_cuda ? "true" : "false");
    const char *comma = "";
    EACH_THREAD(thread, state, number) {
        fputs(comma, stdout);
        put_thread(state, thread);
        comma = ",";
    }
    fputs("]}", stdout);
}

void status_print_json(const struct job_state *state, const struct hang *hang,
                       const struct sentences *verdict)
{
    put_text("{\"job\": ", state->job->id);
    put_text(", \"output\": ", state->job->output);
    fputs(",\n \"ranks\": [", stdout);
    for (size_t rank = 0; rank < state->job->ranks.count; rank++)
        put_rank(state, rank);
    fputs("],\n \"verdict\": [", stdout);
    for (size_t i = 0; i < verdict->count; i++)
        put_text(i ? ", " : "", verdict->at[i]);
    putchar(']');
    put_ranks("waiting", &hang->waiting, SIZE_MAX);
    put_ranks("culprits", &hang->culprits, SIZE_MAX);
    put_ranks("deadlocked", &hang->deadlocked, SIZE_MAX);
    put_ranks("cycle", &hang->cycle, SIZE_MAX);
    puts("}");
}
