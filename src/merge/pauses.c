#include "merge/pauses.h"

static void after_call_without_row(const struct step *step, int64_t start)
{
    step->position->after = (struct call_row){TABLE_mpi_calls, 0, -1, start};
    step->position->request = -1;
}

/* A call that was under way at an edge of a window may add to either side, so both edges forget. */
static void cross_edge(const struct step *step, struct opened_things *opened)
{
    operations_forget_unfollowed(step);
    opened_forget_in_flight(opened);
    after_call_without_row(step, step->position->now);
}

static void begin_pause(const struct step *step)
{
    struct pauses *pauses = step->pauses;
    struct unseen_span span = {step->position->now, INT64_MAX,
                               step->conversion->share->tables[TABLE_mpi_calls]->count - 1};
    if (ARRAY_PUSH(&pauses->spans, span))
        (void)ARRAY_PUSH(&pauses->span_of, (int32_t)pauses->spans.count - 1);
}

static void end_pause(const struct step *step)
{
    struct pauses *pauses = step->pauses;
    if (pauses->span_of.count)
        pauses->spans.at[pauses->span_of.at[pauses->span_of.count - 1]].until = step->position->now;
}

void pauses_exclude_edges(struct pauses *pauses)
{
    for (size_t i = 0; i < pauses->spans.count; i++) {
        pauses->spans.at[i].from++;
        pauses->spans.at[i].until--;
    }
}

static void skip(const struct step *step, const struct skipped_record *skipped)
{
    struct comms *comms = step->comms;
    bool met_unknown = comms->met_unknown;
    int32_t comm = skipped->what == ENVELOPE_ANY
                       ? -1
                       : comms_find(step->conversion, comms, skipped->comm, step->position->now);
    comms->met_unknown = met_unknown;
    struct operation operation = {
        .comm = comm, .peer = world_rank(step, comm, skipped->peer), .tag = (int32_t)skipped->tag};
    if (skipped->what == ENVELOPE_ANY) {
        operations_doubt_all(step, skipped->pause);
    } else if (comm >= 0) {
        operation.table = skipped->what == ENVELOPE_SEND      ? TABLE_mpi_sends
                          : skipped->what == ENVELOPE_RECEIVE ? TABLE_mpi_receives
                                                              : TABLE_mpi_collectives;
        operation_skip(step, &operation, skipped->pause, skipped->count);
    }
}

bool pauses_take(const struct step *step, struct opened_things *opened, const struct record *record)
{
    switch (record->kind) {
    case KIND_pause:
        begin_pause(step);
        cross_edge(step, opened);
        return true;
    case KIND_resume:
        end_pause(step);
        cross_edge(step, opened);
        return true;
    case KIND_passed:
        after_call_without_row(step,
                               clock_map_time(&step->conversion->clock, record->passed.start));
        return true;
    case KIND_skipped:
    case KIND_skipped_starts:
        if ((uint64_t)record->skipped.pause > step->pauses->span_of.count ||
            (uint64_t)record->skipped.count >> 48)
            return false;
        if (record->kind == KIND_skipped)
            skip(step, &record->skipped);
        else
            operations_skip_starts(step, &record->skipped_starts);
        return true;
    default:
        return false;
    }
}
